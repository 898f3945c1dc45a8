package sim

import "testing"

// scheduler has the methods that simtest's overlay adds to testing.T. Asking for
// them at run time leaves a plain build with no tie to the runtime.
type scheduler interface {
	// AxleBegin puts the caller's bubble under the seed's control. Goroutines
	// may also switch where code of the given module locks a mutex. A fatal
	// panic prints lastWords. It reports false if the test is parallel.
	AxleBegin(seed uint64, module, lastWords string) bool
	// AxleEnd undoes AxleBegin, once the bubble has ended.
	AxleEnd()
}

// Exact reports whether goroutines replay exactly, that is, whether the test
// was built by cmd/simtest. Any goroutine may call it.
func Exact() bool {
	_, ok := any((*testing.T)(nil)).(scheduler)
	return ok
}
