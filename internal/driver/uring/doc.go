// Package uring is the io_uring driver, for Linux 5.19 and later. It spends less
// CPU than package epoll when many connections are busy at once.
//
// Requests are made in Wait, from what the sockets need by then, and one system
// call submits them, sleeps until the deadline and brings the results. The ring
// carries what gains from a batch: receives on streams, into buffers that the
// kernel picks from a shared set, and small sends. For the rest it only reports
// readiness, and the driver makes the call itself: accepting, datagrams, bulk
// transfers, and receiving when the buffers have run out.
//
// A send is submitted as one that cannot wait, so the kernel holds memory of the
// Go heap only during a system call.
//
// The loop is not locked to a thread, but the kernel finishes a waiting request
// on the thread that submitted it. If the loop has left that thread, the result
// can come a scheduler tick late, and if the thread has exited the request is
// cancelled and the driver makes it again. Wake, deadlines and the ending of a
// connection never depend on another thread.
package uring
