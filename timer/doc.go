// Package timer runs one-shot and periodic tasks for programs that have no
// event loop. It is a timing wheel made safe for any number of goroutines:
// starting, postponing and cancelling a task take constant time, and a task's
// end can be heard as a callback, as a notice on a [Queue], or both.
//
// Pick it over package time for many timers that are mostly postponed or
// cancelled, such as idle timeouts. Its timers fire on a tick, 1ms by default,
// so package time is the better choice for a few precise ones. For periodic
// work that is acknowledged and measured, pick package sched.
//
// Everything in this package may be called from any goroutine, callbacks
// included.
package timer
