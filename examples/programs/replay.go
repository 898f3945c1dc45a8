package programs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

// The variables with which Replays starts the test again.
const (
	homeVariable    = "PROGRAMS_TEST_DIRECTORY"
	resultsVariable = "PROGRAMS_RESULTS"
)

// Build is sim.Build in a directory that is relative to the test's own, wherever the
// test's process was started.
func Build(t *testing.T, pkg, dir string) *sim.Program {
	t.Helper()
	return sim.Build(t, pkg, sim.BuildOptions{Dir: filepath.Join(os.Getenv(homeVariable), dir)})
}

// Hosts starts programs, and remembers every process.
type Hosts struct {
	T     *testing.T
	World *sim.World
	all   []*sim.Process
}

// Start starts a program on a host.
func (h *Hosts) Start(host string, program *sim.Program, args ...string) *sim.Process {
	p := h.World.Exec(host, sim.Command{Program: program, Args: args})
	h.all = append(h.all, p)
	return p
}

// Run runs the world.
func (h *Hosts) Run(d time.Duration) {
	h.T.Helper()
	if err := h.World.Run(d); err != nil {
		h.T.Fatal(err)
	}
}

// Expect waits for a process to end well, and checks that it has printed each text.
func (h *Hosts) Expect(p *sim.Process, texts ...string) {
	h.T.Helper()
	status, err := p.Wait(5 * time.Minute)
	missing := slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(p.Output(), text) })
	if status != 0 || err != nil || len(missing) > 0 {
		h.T.Fatalf("status %d, error %v, and %q missing from:\n%s", status, err, missing, p.Output())
	}
}

// Replays runs a scenario for 2 seeds, or for 20 with AXLE_FULL=1, and checks that each
// gives the same digest and output again. That second sweep starts in another directory,
// with another environment, in more processes than there are cores. It also has each seed
// checked alone, in a process of its own.
func Replays(t *testing.T, scenario func(h *Hosts)) {
	t.Helper()
	seeds := 2
	if os.Getenv("AXLE_FULL") == "1" {
		seeds = 20
	}
	results, first := os.Getenv(resultsVariable), map[string]bool{}
	sim.Test(t, sim.Options{Seed: 1, Runs: seeds}, func(t *testing.T, w *sim.World) {
		h := &Hosts{T: t, World: w}
		scenario(h)
		output := sha256.New()
		for _, p := range h.all {
			fmt.Fprint(output, p.Output())
		}
		result := fmt.Sprintf("%x-%.8x", w.Digest(), output.Sum(nil))
		first[result] = true
		if results != "" {
			check(t, os.WriteFile(filepath.Join(results, result), nil, 0o600))
		}
	})
	if results != "" || os.Getenv("AXLE_SEED")+os.Getenv("AXLE_SEEDS")+os.Getenv("AXLE_JOBS") != "" {
		return // This process has not seen just those seeds.
	}
	want, got := slices.Sorted(maps.Keys(first)), sweepElsewhere(t)
	if len(want) != seeds || !slices.Equal(got, want) {
		t.Errorf("%d seeds gave these digests and outputs:\n%s\nand elsewhere:\n%s", seeds, want, got)
	}
}

func sweepElsewhere(t *testing.T) (results []string) {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	home, err := os.Getwd()
	check(t, err)
	directory := t.TempDir()
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), homeVariable+"="+home, resultsVariable+"="+directory,
		"AXLE_VERIFY=1", fmt.Sprint("AXLE_JOBS=", min(runtime.NumCPU()+1, 8)), "TZ=Asia/Tokyo", "GOMAXPROCS=3", "GOGC=50", "TMPDIR="+t.TempDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("elsewhere: %v\n%s", err, out)
	}
	entries, err := os.ReadDir(directory)
	check(t, err)
	for _, e := range entries {
		results = append(results, e.Name())
	}
	return results
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
