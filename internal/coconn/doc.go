// Package coconn lets coroutines read and write a port: a call that would block suspends its coroutine. It is the
// connection behind packages stream and http1.
//
// The port's handler stays with the connection's owner, who passes each event to [Conn.Hear]. So the owner can keep an
// idle connection without a coroutine. Everything is for the loop; the calls that may wait are for its coroutines.
package coconn
