// Package simdisk is a simulated host's disk: a tree of files in memory, which
// knows what has been synced and loses the rest, or part of it, in a crash.
//
// It promises no more than POSIX does. Syncing a file does not make its name
// durable, and of two unsynced writes the later may survive alone.
package simdisk
