// Package sched runs periodic, calendar and one-shot tasks, and keeps account of them.
//
// A run lasts from the call of a task's function until someone acknowledges it
// with [Run.Done], so it can span a network exchange or a blocking call without
// holding up the loop. Knowing when runs end lets the scheduler keep them from
// overlapping, count the ones missed, evict a task that hangs, and say how well
// it keeps time. A task holds no goroutine, and a run allocates nothing.
//
// A [Scheduler] works on a loop of its own or on the caller's. Everything in
// the package may be called from any goroutine. Task functions, and the
// functions given to [Run.OnAbort] and in the [Options], are called on the
// loop, one at a time.
//
// For a callback that needs no acknowledgement, use the loop's own timers or,
// in a program without a loop, package timer.
package sched
