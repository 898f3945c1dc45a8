// Package programs has the changes to Go's tree with which sim.Build compiles a
// program. They make its runtime what it is on WebAssembly: one thread, no
// monitor, and a clock that only work and the world move. Its system calls go to
// package bridge in the test's process.
//
// The code that the overlay adds is in the directory std, which is laid out as Go's
// src is. Files named axle*.go are copied into the tree. Those named stubs.go declare
// what they use of it, so that they also compile here.
//
// Any change here makes every user compile their programs anew, so decisions are
// left to the bridge wherever they can be.
package programs
