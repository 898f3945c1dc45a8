// Package cover collects the coverage of programs that were built with -cover.
//
// A Go program writes its counters only when it exits by itself, and a simulated
// one could write them only to the simulated disk. So this package reads them from
// the process's memory, however it ends, and writes the files that go tool covdata
// takes. The layouts are those of the standard library's internal/coverage.
package cover
