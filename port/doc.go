// Package port gives connections and devices to a loop as streams of events.
//
// [Dial] and [Listen] make ports for TCP, UDP, ICMP, unix sockets and serial
// lines, with or without TLS, and [Adopt] makes one of a pipe or any other open
// descriptor. A port's [Handler] hears what happens to it, asks for input with
// [Port.Receive], reads it in place with [Port.Data], and queues output with
// [Port.Write]. Nothing blocks, and an idle port holds no buffer. A program can
// run the loop and do everything in handlers, or let a handler wake it from
// [Wait] when a reply is complete.
//
// A connection hears, in this order:
//
//	Lookup             if a host name was dialled
//	Connect or Accept
//	Read, Wrote        any number; Connect again after StartTLS
//	EOF                only with HalfOpen; Wrote may follow
//	Close or Failed    exactly once, at whatever point it ends
//
// Everything here is for the loop's goroutine or, while the loop is not running,
// the goroutine that owns it. No call but Wait and WaitAll invokes a handler.
//
// For a protocol that reads better as straight-line code, use package stream.
package port
