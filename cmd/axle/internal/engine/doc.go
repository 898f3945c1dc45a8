// Package engine runs the poller's checks and remembers their results.
//
// Each target of each check is one sched task, on one of the engine's loops.
// What the loops learn goes into a health.Record for each target. A reload, a source's
// new list and a new share each replace the Table of all records as a whole, so
// readers such as the web server never wait for a loop.
//
// Everything exported here may be used by any goroutine but the engine's loops.
package engine
