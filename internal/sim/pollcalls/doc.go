// Package pollcalls answers the system calls with which a simulated program waits:
// epoll, poll and select, and the pipes, eventfds and timerfds that it waits for.
// Sockets are in package socketcalls.
package pollcalls
