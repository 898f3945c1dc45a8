// Package http1 serves and fetches HTTP/1.1 on a loop, with the types of net/http.
//
// [Serve] runs an ordinary http.Handler in coroutines of the loop, so handlers share the loop's state without locks.
// They must wait only through the loop: on the request's body, on the ResponseWriter, on a [Transport], or with the
// coroutine that [Co] returns. A mutex, a Go channel or a system call that blocks a handler blocks the whole loop.
// Wrap a handler that needs those in [Blocking], which runs it on a goroutine.
//
// [NewTransport] gives an http.Client to the loop's coroutines. Both work in a simulation.
//
// Messages are parsed by net/http's ReadRequest and ReadResponse, apart from plain GET and HEAD requests, which take a
// short cut to the same result. There is no HTTP/2 and no support for proxies: use net/http for those. Package websocket
// builds on this one.
package http1
