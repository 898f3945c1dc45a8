// Package storetest crashes a writer of an embedded store, and checks that nothing
// it acknowledged is lost. The writer is a program that calls workload.Run.
package storetest

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

const host = "writer"

// Seeds returns how many seeds a test that passes should run: all with AXLE_FULL=1, and otherwise a tenth.
func Seeds(all int) int {
	if os.Getenv("AXLE_FULL") == "1" {
		return all
	}
	return all / 10
}

// Run is one seed's. It returns all that the writer printed.
func Run(t *testing.T, w *sim.World, program *sim.Program, args ...string) string {
	t.Helper()
	var lives []*sim.Process
	start := func(string) {
		lives = append(lives, w.Exec(host, sim.Command{Program: program, Args: args, MayFail: true}))
	}
	// The faults begin once the store exists. bbolt's README says that a power cut
	// while it creates its file can corrupt the file.
	start(host)
	if !writes(t, w, lives[0]) {
		t.Fatalf("the writer does not start:\n%s", lives[0].Output())
	}
	const length, lastRestart = 2 * time.Second, 100 * time.Millisecond
	w.Chaos(sim.ChaosOptions{For: length, Every: 150 * time.Millisecond, Longest: 50 * time.Millisecond, Restart: start})
	if err := w.Run(length + lastRestart); err != nil {
		t.Fatal(err)
	}
	recovered := writes(t, w, lives[len(lives)-1])

	var output strings.Builder
	for _, p := range lives {
		output.WriteString(p.Output())
	}
	if err := check(output.String()); err != nil {
		t.Fatalf("violation: %v", err)
	}
	if !recovered {
		t.Fatal("violation: the store hangs after the last fault")
	}
	return output.String()
}

// writes reports whether the process has a transaction acknowledged within ten seconds.
func writes(t *testing.T, w *sim.World, p *sim.Process) bool {
	t.Helper()
	for range 200 {
		if strings.Contains(p.Output(), "acknowledged") {
			return true
		}
		if err := w.Run(50 * time.Millisecond); err != nil {
			t.Fatal(err)
		}
	}
	return false
}

// check takes any line that is not the workload's for an error or a panic.
func check(output string) error {
	acknowledged := 0
	for line := range strings.Lines(output) {
		var word string
		var n int
		switch _, err := fmt.Sscanf(line, "%s %d\n", &word, &n); {
		case err == nil && word == "acknowledged":
			acknowledged = n
		case err != nil || word != "found":
			return fmt.Errorf("the store failed: %s", strings.TrimSpace(line))
		case n < acknowledged:
			return fmt.Errorf("%d transactions were acknowledged, and the store then had only %d", acknowledged, n)
		}
	}
	return nil
}
