package sim

import (
	"errors"
	"os"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
)

const simtestCommand = "go run github.com/axle/axle/cmd/simtest"

// scheduler has the methods that simtest's overlay adds to testing.T. Asking for
// them at run time leaves a plain build with no tie to the runtime's scheduler.
type scheduler interface {
	// AxleBegin puts the caller's bubble under the seed's control. Goroutines may
	// also switch where a function whose name has one of the prefixes locks a
	// mutex. A fatal panic or an exit prints lastWords. It reports false if the
	// test is parallel.
	AxleBegin(seed uint64, prefixes []string, lastWords string) bool
	// AxleEnd undoes AxleBegin, once the bubble has ended.
	AxleEnd()
	// AxleGuard has guard asked before the caller, or a goroutine that it starts,
	// opens a real socket or changes a real file. The call fails with guard's error, if any.
	AxleGuard(guard func(call string) error)
}

// Exact reports whether goroutines replay exactly, that is, whether the test
// was built by cmd/simtest. Any goroutine may call it.
func Exact() bool {
	_, ok := any((*testing.T)(nil)).(scheduler)
	return ok
}

// mainModules returns how the names of functions begin in the tested module, and
// in the other modules of its workspace.
func mainModules() []string {
	paths := append(strings.Fields(os.Getenv(modulesVariable)), mainModule())
	for i, path := range paths {
		last := strings.LastIndex(path, "/") + 1
		name, _, _ := strings.Cut(path[last:], ".") // The linker may escape a dot there.
		paths[i] = path[:last] + name
	}
	return paths
}

var errRealIO = errors.New("a simulated process may not use the real machine")

// guardProcess keeps the calling goroutine, and those that it starts, from real I/O.
func (w *World) guardProcess(host string) {
	s, ok := any(w.t).(scheduler)
	if !ok {
		return
	}
	var reported atomic.Bool
	s.AxleGuard(func(call string) error {
		if w.allowsRealIO {
			return nil
		}
		if !reported.Swap(true) {
			w.t.Errorf("sim: host %s asked for %s, which is outside the simulation.\n"+
				"Give the code a sim.Net or World.Disk, or run it as a program with World.Exec. Options.AllowRealIO permits real sockets and files.\n%s",
				host, call, debug.Stack())
		}
		return errRealIO
	})
}
