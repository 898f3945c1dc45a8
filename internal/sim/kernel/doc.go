// Package kernel has the sockets and serial lines of a simulated host, which
// follow Linux. Loops, goroutines and programs all use it, each through an
// adapter of its own. The host's files are in package simdisk.
//
// No call waits. A guest watches a socket, and is told when its state may have
// changed. Only the goroutine that drives the world may call this package.
package kernel
