package kv

import (
	"context"
	"flag"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/axle/axle/disk"
	"github.com/axle/axle/examples/simulation/replaytest"
	"github.com/axle/axle/sim"
)

var bugs = map[string]starter{
	"stale_read":     staleRead,
	"no_file_sync":   withoutSyncOf("log"),
	"no_folder_sync": withoutSyncOf("."),
}

// staleRead stays available: a member that knows of no leader answers reads from its own state.
func staleRead(ctx context.Context, n Network, d disk.FS, name string) (http.Handler, error) {
	s, err := Start(ctx, n, d, name, members)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if leader, _ := s.raft.LeaderWithID(); leader == "" && r.Method == http.MethodGet {
			_, _ = w.Write(s.state.get(r.URL.Path)) // The client may have left.
			return
		}
		s.ServeHTTP(w, r)
	}), err
}

// withoutSyncOf takes the store's calls of Sync on one name out.
func withoutSyncOf(forgotten string) starter {
	return func(ctx context.Context, n Network, d disk.FS, name string) (http.Handler, error) {
		return sound(ctx, n, forgetful{d, forgotten}, name)
	}
}

type forgetful struct {
	disk.FS
	name string
}

func (d forgetful) OpenFile(name string, flag int, perm fs.FileMode) (disk.File, error) {
	f, err := d.FS.OpenFile(name, flag, perm)
	if err == nil && name == d.name {
		f = unsynced{f}
	}
	return f, err
}

type unsynced struct{ disk.File }

func (unsynced) Sync() error { return nil }

// TestPlanted fails, and so runs only when it is asked for by name.
func TestPlanted(t *testing.T) {
	if !strings.Contains(flag.Lookup("test.run").Value.String(), t.Name()) {
		t.Skip("run it with -run TestPlanted")
	}
	for name, bug := range bugs {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{Seed: 1, Runs: 1000}, func(t *testing.T, w *sim.World) { underChaos(t, w, bug) })
		})
	}
}

func TestBugsAreFoundShrunkAndReplayed(t *testing.T) {
	if !sim.Exact() || testing.Short() {
		t.Skip("it needs simtest, and some hundreds of runs")
	}
	const verdict = "the history is not linearizable"
	shrunk := regexp.MustCompile(`(?:only|needs) [1-5] of the \d+ faults(?s:.*)(AXLE_SEED=\d+) (AXLE_FAULTS=\S+) go run \S+/simtest -run '(.*)'`)
	for name := range bugs {
		t.Run(name, func(t *testing.T) {
			out, _ := replaytest.Again(t, "^TestPlanted$/^"+name+"$")
			line := shrunk.FindStringSubmatch(out)
			if line == nil || strings.Count(out, verdict) != 1 {
				t.Fatalf("not found, or not shrunk to a handful of faults:\n%s", out)
			}
			t.Log(line[0])
			if out, passed := replaytest.Again(t, line[3], line[1], line[2]); passed || !strings.Contains(out, verdict) {
				t.Errorf("the printed line does not replay it:\n%s", out)
			}
		})
	}
}
