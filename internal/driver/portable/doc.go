// Package portable is the driver for every system that Go supports, built on
// the net and time packages.
//
// Whatever may block runs on a goroutine of its socket, which posts completions
// to the loop: one that connects, one that receives or accepts, and one that
// sends. Each starts when it is first needed. On Unix the loop sends for itself
// as long as the kernel has room.
//
// Without sockets the driver blocks only on channels and a timer, so it works
// inside a testing/synctest bubble.
package portable
