// Package stream gives ports to coroutines as a net.Conn, so that a protocol can
// be straight-line code. A call that would block suspends its coroutine, and the
// loop goes on. The packages bufio, net/textproto and net/smtp, and
// http.ReadResponse, work on a [Conn] unchanged.
//
// Do not give a Conn to code that starts goroutines, as http.Transport and most
// client libraries do: only the loop's own coroutines may wait on it. Give such
// code package net, and call it through coro.Blocking. And a mutex that is held
// across a wait hangs the loop as soon as another coroutine wants it: a wrapper
// that locks, such as tls.Conn, must belong to one coroutine.
//
// Package port costs less for each connection, and suits servers with very many
// that are mostly idle.
package stream
