package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/sim"
)

// A plantedBug is one edit to a copy of the poller's source.
type plantedBug struct {
	name     string
	breaks   promise
	file     string // in cmd/axle/internal
	old, new string
}

var plantedBugs = []plantedBug{
	{
		"a member that is gone keeps its share", listedGaps, "cluster/roster.go",
		"r.peers, r.skipped = peers, skipped",
		"for key, p := range r.peers { if _, stays := peers[key]; !stays { peers[key] = p } }; r.peers, r.skipped = peers, skipped",
	},
	{
		"lists are not compared", discoveredGaps, "cluster/check.go",
		"c.list.differences(claim.Sums)", "nil",
	},
	{
		"the store does not sync", remembering, "store/writer.go",
		"w = &writer{path: path, db: db}", "w = &writer{path: path, db: db}; db.NoSync = true",
	},
	{
		"the start of an outage is not restored", remembering, "health/stored.go",
		"flags&overdueFlag != 0, since, past", "flags&overdueFlag != 0, max(since, time.Now().UnixMilli()), past",
	},
}

// edited returns the file's text with the bug.
func (b plantedBug) edited(t *testing.T) []byte {
	text, err := os.ReadFile(b.path(repository))
	must(t, err)
	if n := strings.Count(string(text), b.old); n != 1 {
		t.Fatalf("cannot plant the bug %q: %s has %q %d times, and not once", b.name, b.file, b.old, n)
	}
	return []byte(strings.Replace(string(text), b.old, b.new, 1))
}

func (b plantedBug) path(root string) string { return filepath.Join(root, "cmd/axle/internal", b.file) }

// plant returns a repository with the bug. Its commands are copies, and the rest are links.
func (b plantedBug) plant(t *testing.T) (root string) {
	root = t.TempDir()
	original, err := filepath.Abs(repository)
	must(t, err)
	entries, err := os.ReadDir(original)
	must(t, err)
	for _, e := range entries {
		from, to := filepath.Join(original, e.Name()), filepath.Join(root, e.Name())
		if e.Name() == "cmd" {
			must(t, os.CopyFS(to, os.DirFS(from)))
		} else {
			must(t, os.Symlink(from, to))
		}
	}
	must(t, os.WriteFile(b.path(root), b.edited(t), 0o600))
	return root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlantedBugsAreCaught(t *testing.T) {
	if os.Getenv("AXLE_FULL") != "1" && os.Getenv("FIND_BUGS") == "" {
		t.Skip("it builds the poller once for each bug; set AXLE_FULL=1 or FIND_BUGS=1")
	}
	for _, name := range []string{"AXLE_SEED", "AXLE_SEEDS", "AXLE_JOBS"} {
		t.Setenv(name, "") // The search has its own seeds, and must see each run.
	}
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			const mostSeeds = 60
			b := build(t, bug.plant(t))
			for seed := uint64(1); seed <= mostSeeds; seed++ {
				var found []violation
				sim.Test(t, sim.Options{Seed: seed}, func(t *testing.T, w *sim.World) { found = simulate(t, w, b) })
				if i := slices.IndexFunc(found, func(v violation) bool { return v.promise == bug.breaks }); i >= 0 {
					t.Logf("seed %d breaks %s: %s", seed, bug.breaks, found[i].text)
					return
				}
			}
			t.Errorf("%d seeds did not break %s", mostSeeds, bug.breaks)
		})
	}
}
