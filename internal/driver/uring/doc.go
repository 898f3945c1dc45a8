// Package uring is the io_uring driver, for Linux 5.19 and later. It does the
// receives and sends of many busy connections in one system call.
//
// Each socket has one multishot poll, which puts it in a backlog when input
// arrives. Wait submits the last turn's sends and the receives of the oldest few
// sockets in that backlog, into buffers that the kernel picks from a shared set.
// The same call sleeps, with the deadline as its timeout, if there is nothing to
// do. What gains nothing from a batch the driver does itself: accepting,
// datagrams, devices, bulk transfers, and the first sends of a turn.
//
// Only polls wait in the kernel. A send or a receive ends inside the call that
// submits it, so the kernel holds no memory between calls, and nothing is read
// that the loop has not asked for. A multishot receive would ignore
// back-pressure, and would read so far ahead of the replies that each socket had
// to be fetched into the cache twice.
//
// The loop is not locked to a thread, but the kernel reports for a poll on the
// thread that submitted it. If the loop has left that thread, the report costs
// a wake-up there and can come a scheduler tick late, so the driver moves the
// poll. If the thread has exited the poll is cancelled, and the driver makes it
// again. Wake, deadlines and the end of a connection depend on no other thread.
package uring
