package goleveldb_test

import (
	"os"
	"testing"

	"github.com/axle/axle/examples/programs/storetest"
	"github.com/axle/axle/sim"
)

// sweep builds one writer with the goleveldb that a module requires.
func sweep(t *testing.T, module string, runs int) {
	t.Helper()
	writer := sim.Build(t, "github.com/axle/axle/examples/programs/goleveldb/writer", sim.BuildOptions{Dir: module})
	sim.Test(t, sim.Options{Seed: 1, Runs: runs}, func(t *testing.T, w *sim.World) { storetest.Run(t, w, writer) })
}

// In 1.0.0, CURRENT can name a manifest that was never synced.
func TestBug(t *testing.T) {
	if os.Getenv("FIND_BUGS") == "" {
		t.Skip("this test is meant to fail; set FIND_BUGS=1")
	}
	sweep(t, "v1.0.0", 200)
}

// No release follows 1.0.0, so the control is a commit of July 2022.
func TestControl(t *testing.T) { sweep(t, "mended", storetest.Seeds(200)) }
