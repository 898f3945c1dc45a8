// Package http1 serves and fetches HTTP/1.1 on a loop, with the types of net/http.
//
// [Serve] runs an ordinary http.Handler in coroutines of the loop, so handlers share the loop's state without locks.
// They must wait only through the loop: on the request's body, on the ResponseWriter, on a [Transport], or with the
// coroutine that [Co] returns. A mutex, a Go channel or a system call that blocks a handler blocks the whole loop.
//
// [NewTransport] gives an http.Client to the loop's coroutines. Both work in a simulation.
//
// Messages are parsed by net/http's ReadRequest and ReadResponse. There is no HTTP/2 and no support for proxies. Use
// net/http for those, and for handlers that block or start goroutines, such as http.TimeoutHandler.
package http1
