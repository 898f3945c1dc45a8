// Package stream gives ports to coroutines as a net.Conn, so that a protocol can
// be straight-line code. A call that would block suspends its coroutine, and the
// loop goes on. The packages bufio, net/textproto and net/smtp, and
// http.ReadResponse, work on a [Conn] unchanged.
//
// Only the loop's own coroutines may wait on a Conn, so nothing that uses it from
// other goroutines will do, http.Transport included. And a mutex that is held
// across a wait hangs the loop as soon as another coroutine wants it: a wrapper
// that locks, such as tls.Conn, must belong to one coroutine.
//
// Package port costs less for each connection, and suits servers with very many
// that are mostly idle.
package stream
