// Package sim runs loops, ordinary goroutines and whole programs on several
// simulated hosts, under a virtual clock, a faulty network and lossy disks, and
// replays a run from its seed.
//
// [Test] gives each run a [World], whose [World.Host] returns ordinary loops.
// Timers, schedulers, coroutines, ports, streams, TLS, objects and offloads run
// on them unchanged. Time jumps to the next event, and time.Now follows it. The
// world runs during [World.Run], and whenever any one of its loops is run,
// waited on or shut down; the test's goroutine owns all loops in between.
//
// Offloads start one at a time, and each runs until it ends or is durably
// blocked in the sense of testing/synctest, as on its context or in time.Sleep.
// One that ignores its context, or blocks on a mutex or on real I/O, may hang
// the test.
//
// One seed gives one history, whatever the machine, GOMAXPROCS or load, if the
// code under test takes its chance from Loop.Rand and no order from a map. Real
// I/O and goroutines of its own are outside that promise, and TLS is inside it
// only with [Options].SeedCrypto.
//
// [World.Go] runs code that uses goroutines and net.Conn, such as net/http, in
// the same world. It gets virtual time and faults under plain go test, and
// replays exactly under cmd/simtest.
//
// [Build] and [World.Exec] run any pure-Go main package unmodified, as a real process
// whose system calls the simulator answers. That needs Linux, and replays under plain
// go test.
//
// For timers and posts alone, a loop with the portable driver inside
// testing/synctest is enough.
package sim
