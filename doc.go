// Package axle is an event loop. One goroutine runs timers, network events and
// functions from other goroutines, one at a time and in a defined order, so the
// code on it needs no locks.
//
// A turn of the loop has five steps:
//
//  1. Wait for I/O, a post or the next deadline, unless work is queued.
//  2. Run I/O completions.
//  3. Run the timers that are due.
//  4. Run the deferred and posted functions queued before this step began.
//  5. Flush what the turn wrote.
//
// A callback runs to its end before the next begins, and must not block: give
// blocking work to [Offload]. No call invokes a callback from inside itself,
// apart from those that run or close the loop. "On the next turn" means queued
// as by [Loop.Defer], which may be step 4 of this turn.
//
// Unless its comment says that any goroutine may call it, everything here is
// for the loop's goroutine or, while the loop is not running, the goroutine
// that owns it.
//
// Packages sched, coro, port, stream, http1, websocket and fsm build on the loop,
// and sim runs it on a virtual clock and network. A program that wants many cheap
// timers but no loop should use package timer.
package axle
