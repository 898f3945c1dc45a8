// Package program builds unmodified Go programs for the simulator, and runs them on
// its hosts. It puts together the bridge and the packages that answer system calls,
// and itself answers those about processes, signals and clocks.
//
// It works on Linux, on amd64 and arm64. Elsewhere [Build] says so.
package program
