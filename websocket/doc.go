// Package websocket speaks the WebSocket protocol of RFC 6455 on a loop, as server and as client.
//
// [Accept] turns a request that package http1 is serving into a [Conn], and [Dial] connects to a server. Take messages
// in a coroutine with [Conn.Receive], or with no coroutine through [Conn.Handle]. [Conn.Send] never waits, so one
// callback can serve thousands of connections; [Prepare] frames a message once for all of them.
//
// A connection answers pings and the closing handshake by itself, and sends pings to find a dead peer. While it is idle
// it has no buffer and no coroutine. Compression is not supported, and is declined in the handshake. To use a library
// that has it, run that library's handler under http1.Blocking.
package websocket
