// Package coro runs functions that can stop in the middle and go on later.
//
// [Spawn] starts a coroutine on a loop. It is straight-line code that sleeps, joins, awaits a callback or uses a
// [Chan], and while it waits the loop serves everything else. Only one coroutine or callback of a loop runs at a time,
// so they share data without locks. For a network dialogue in this style see package stream. Where the work is one
// short reaction to an event, a plain callback is cheaper: a coroutine holds a goroutine's stack.
//
// A [Set] holds coroutines that the program resumes by hand, and needs no loop.
//
// Every call that takes a function panics if that is nil.
//
// # Blocking
//
// A coroutine holds its loop until it waits through this package. A mutex, a Go channel, time.Sleep or a system call
// that blocks it blocks the whole loop; give such work to [Blocking].
//
// # Goexit and locked threads
//
// [runtime.Goexit] in a coroutine, which is what t.Fatal calls, ends the coroutine and then the goroutine that resumed
// it, just as it would in a plain callback.
//
// A coroutine takes on the [runtime.LockOSThread] state of the goroutine that first resumes it. That state must not
// change while the coroutine lives, and Close counts as a resume. The Go runtime ends the process otherwise.
package coro
