// Package bridge runs a real process as a guest of a simulated host. The process
// is built with the overlay of package gotree/programs, so it sends each system
// call here and stands still until the answer.
//
// The bridge has what all calls need: the process's memory, its descriptors, and
// a way to wait. The calls themselves are [Handler] functions in other packages,
// and package program puts them together.
//
// Only the goroutine that drives the world may use this package. It exists for
// Linux on amd64 and arm64.
package bridge
