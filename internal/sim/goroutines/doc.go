// Package goroutines gives ordinary goroutines in the test's own process the
// blocking sockets of package net, on a simulated host. It reaches the kernel
// through a driver of package loops.
package goroutines
