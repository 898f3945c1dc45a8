// Package gotree finds the Go installation in use, and derives an overlay for
// the go command from it. It never changes the installation.
//
// The changes themselves are in two packages below this one: goroutines for the
// tests that cmd/simtest runs, and programs for what sim.Build compiles.
package gotree
