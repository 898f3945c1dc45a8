// Package simulated is the driver behind package sim: machines on a seeded,
// faulty network, on the clock of a testing/synctest bubble.
//
// One goroutine at a time drives a [World], by calling [World.Run] or the Wait
// of any of its drivers. It rings the alarms that are due, gives each loop with
// work one turn, lets other goroutines run until they block, and when nothing
// is left sleeps until the next alarm, which moves the bubble's clock there.
//
// Sockets follow Linux. A use that the seam forbids panics, so that a mistake
// which a kernel would forgive is found.
package simulated
