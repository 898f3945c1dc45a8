// Package leaktest fails tests that leave goroutines or descriptors behind.
//
// It compares the whole process before and after. A package whose tests run in
// parallel therefore uses Main alone; Check is for serial tests, and names the
// test at fault.
package leaktest

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience is how long things that are on their way out may take to go. Only
// a test that does leak waits it out.
const patience = 20 * time.Second

// Check fails t if, after its other cleanups, a goroutine or descriptor exists
// that did not when Check was called. Call it first in the test, outside any
// synctest bubble, and not in a parallel test.
func Check(t testing.TB) {
	t.Helper()
	before := begin()
	t.Cleanup(func() {
		t.Helper()
		if t.Failed() {
			return // A test that stopped half-way is bound to leak.
		}
		if err := before.verify(patience); err != nil {
			t.Error(err)
		}
	})
}

// Main runs a package's tests and exits, with a failure if they passed but left
// a goroutine or descriptor behind. It is the whole body of a TestMain.
func Main(m *testing.M) {
	before := begin()
	code := m.Run()
	if code == 0 {
		if err := before.verify(patience); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// A snapshot maps each goroutine's id to its stack, and each descriptor's
// description to itself.
type snapshot struct {
	goroutines, descriptors map[string]string
}

func begin() snapshot {
	// The runtime opens its poller on first use and keeps it for good.
	if r, w, err := os.Pipe(); err == nil {
		_, _ = r.Close(), w.Close()
	}
	return snapshot{goroutines(), descriptors()}
}

// verify waits until nothing exists that is not in s, or else lists what does.
func (s snapshot) verify(limit time.Duration) error {
	// A collection would close a forgotten net.Conn or os.File and hide it.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

	deadline := time.Now().Add(limit)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 500*time.Millisecond) {
		late := time.Now().After(deadline)
		stacks, files := added(s.goroutines, goroutines()), added(s.descriptors, descriptors())
		if len(stacks)+len(files) == 0 {
			return nil
		}
		if late {
			return fmt.Errorf("leaktest: %d goroutines and %d descriptors were left behind:\n%s%s",
				len(stacks), len(files), excerpt(files), excerpt(stacks))
		}
		if len(stacks) == 0 && onlyPipes(files) {
			runtime.GC() // io.Copy between sockets pools pipes, which only a collection closes.
		}
		time.Sleep(pause)
	}
}

func added(before, after map[string]string) []string {
	var found []string
	for key, description := range after {
		if _, ok := before[key]; !ok {
			found = append(found, description)
		}
	}
	slices.Sort(found)
	return found
}

func onlyPipes(files []string) bool {
	return !slices.ContainsFunc(files, func(f string) bool { return !strings.Contains(f, " pipe:[") })
}

func excerpt(items []string) string {
	const most = 10
	var b strings.Builder
	for _, item := range items[:min(most, len(items))] {
		b.WriteString("\n" + item + "\n")
	}
	if len(items) > most {
		fmt.Fprintf(&b, "\nand %d more\n", len(items)-most)
	}
	return b.String()
}
