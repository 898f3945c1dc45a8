// Package simdisk is a simulated host's disk: a tree of files in memory, which
// knows what has been synced and loses the rest, or part of it, in a crash.
//
// A [View] has Linux's verbs and errors, for the system calls of programs.
// [Disk.FS] puts the names and errors of package os on top of it, for loops and goroutines.
// Modes and owners are kept but never checked, as for root.
package simdisk
