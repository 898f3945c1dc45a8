package sim

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"testing"

	"github.com/axle/axle/internal/sim/program"
)

// Program is a main package that has been compiled for [World.Exec].
type Program struct{ executable *program.Executable }

// BuildOptions say how a program is compiled.
type BuildOptions struct {
	_ [0]func()

	// Dir is where go build runs; default the test's directory. Two versions of a
	// program are two modules, each in a directory of its own.
	Dir string
	// Flags are those of go build, such as -tags, -race or -cover.
	Flags []string
}

// builds holds a func() (*program.Executable, error) for each way that Build was called.
var builds sync.Map

// executables holds the result of each of the builds that has succeeded.
var executables sync.Map

// Build compiles a main package, which is named as for go build. Call it before [Test],
// once for all seeds. The program's source is not changed; its Go runtime is, so the
// first build compiles all of its packages, and later ones take about a second.
//
// The program cannot use cgo. The flag -race needs a C compiler, and adds the tags
// netgo and osusergo. A build that fails ends the test. On a system other than Linux
// on amd64 or arm64, Build skips the test.
func Build(t testing.TB, pkg string, o BuildOptions) *Program {
	t.Helper()
	key := fmt.Sprintf("%q", []any{pkg, absolute(o.Dir), o.Flags})
	if assigned != nil && assigned.Executables[key] != nil {
		return &Program{assigned.Executables[key]}
	}
	build, _ := builds.LoadOrStore(key, sync.OnceValues(func() (*program.Executable, error) {
		return program.Build(pkg, o.Dir, o.Flags)
	}))
	e, err := build.(func() (*program.Executable, error))()
	if errors.Is(err, program.ErrUnsupported) {
		t.Skipf("sim: %v", err)
	}
	if err != nil {
		t.Fatalf("sim: building %s: %v", pkg, err)
	}
	executables.Store(key, e)
	return &Program{e}
}

// builtSoFar returns what a child process need not build again.
func builtSoFar() map[string]*program.Executable {
	all := map[string]*program.Executable{}
	for key, e := range executables.Range {
		all[key.(string)] = e.(*program.Executable)
	}
	if assigned != nil {
		maps.Copy(all, assigned.Executables)
	}
	return all
}

func absolute(dir string) string {
	path, _ := filepath.Abs(dir) // If there is no working directory, the build says so.
	return path
}
