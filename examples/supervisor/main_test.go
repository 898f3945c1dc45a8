package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func TestLateWorkerIsStoppedWhenPatienceEnds(t *testing.T) {
	check(t, staff, patience, `app/supervisor/queue: ready after 100ms
app/supervisor/cache: ready after 300ms
app/supervisor/store: ready after 400ms
app/supervisor/index: still warming up, so stopped
3 of 4 answered in time
`)
}

func TestRollEndsAsSoonAsAllHaveAnswered(t *testing.T) {
	check(t, staff[2:], 400*time.Millisecond, `app/supervisor/queue: ready after 100ms
app/supervisor/store: ready after 400ms
2 of 2 answered in time
`)
}

func check(t *testing.T, hires []hire, takes time.Duration, want string) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		start := time.Now()
		err := run(&out, axle.Options{Backend: axle.Portable}, hires)
		if took := time.Since(start); err != nil || took != takes || out.String() != want {
			t.Errorf("error %v after %v, output:\n%swant, after %v:\n%s", err, took, &out, takes, want)
		}
	})
}
