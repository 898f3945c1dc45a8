// Package epoll is the default driver on Linux.
//
// A socket is registered once, edge-triggered, and its readiness is remembered,
// so turning receiving on and off costs no system call. Wait only notes which
// sockets are ready. Next does the reading, into one buffer that all sockets
// share, so the bytes are still in the cache when their handler runs.
//
// Deadlines come from a timerfd, which wakes more precisely than epoll's own
// timeout. The loop blocks in the system call rather than parking on Go's
// poller, which costs more and wakes late when every P is busy.
package epoll
