package etcd

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/axle/axle/sim"
)

const current = "3.7.4"

// What members log, by which bugs with one symptom are told apart.
const (
	defragmenting       = `"defragmenting"`
	resumingCompaction  = "resume scheduled compaction"
	compactingTheFuture = "compaction encountered error" // The store has come back below its last compaction.
	applyingSnapshot    = "applying snapshot"
)

// A bug says how to recognise one published bug among the violations of a release
// that has several. It has no influence on what a seed does.
type bug struct {
	name, version string
	symptom       string // a pattern
	members       int    // 0 for any number
	after, unless []string
}

const lostWrite = "revision goes back|two histories|wrong read"

var bugs = []bug{
	{name: "13766", version: "3.5.2", symptom: lostWrite, members: 3, unless: []string{defragmenting, compactingTheFuture}},
	{name: "14370", version: "3.5.4", symptom: "revision goes back", members: 1, unless: []string{compactingTheFuture}},
	{name: "14685", version: "3.5.4", symptom: "applied twice", after: []string{defragmenting}},
	{name: "15220", version: "3.5.4", symptom: "progress runs ahead: .* got "},
	{name: "15271", version: "3.5.4", symptom: "watch goes back", after: []string{applyingSnapshot}},
	{name: "17529", version: "3.5.12", symptom: `watch misses: .* lacks (\d\d+ events|\d events, from put)`},
	{name: "17780", version: "3.5.12", symptom: lostWrite, after: []string{compactingTheFuture}},
	{name: "18089", version: "3.5.12", symptom: "watch misses: .* lacks only delete", unless: []string{resumingCompaction}},
	{name: "19179", version: "3.5.17", symptom: "watch misses: .* lacks only delete", after: []string{resumingCompaction}},
	{name: "20221-progress", version: "3.5.12", symptom: "watch starts early: .* progress"},
	{name: "20221-events", version: "3.5.17", symptom: "watch starts early: .* event", after: []string{applyingSnapshot}},
}

func (b bug) explains(violation string, c *cluster) bool {
	missing := func(text string) bool { return !c.logged(text) }
	return regexp.MustCompile(b.symptom).MatchString(violation) && (b.members == 0 || b.members == len(c.members)) &&
		!slices.ContainsFunc(b.after, missing) && !slices.ContainsFunc(b.unless, c.logged)
}

// TestBug fails when it finds the bug.
func TestBug(t *testing.T) {
	if os.Getenv("FIND_BUGS") == "" {
		t.Skip("it is meant to fail; set FIND_BUGS=1")
	}
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			r := buildRelease(t, b.version)
			sim.Test(t, sim.Options{Seed: 1, Runs: 1000}, func(t *testing.T, w *sim.World) {
				c := startCluster(t, w, r, true)
				c.violations(t, func(line string) {
					if b.explains(line, c) {
						t.Fatal(line)
					}
				})
			})
		})
	}
}

// TestControl fails at any violation, and if a member panics or exits by itself.
func TestControl(t *testing.T) {
	r := buildRelease(t, current)
	sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) {
		startCluster(t, w, r, false).violations(t, func(line string) { t.Fatal(line) })
	})
}

var surveyed = flag.String("survey", "", "a version of etcd for TestSurvey")

// TestSurvey lists the seeds that find each bug of one release, and so shows how easy each is to find.
func TestSurvey(t *testing.T) {
	if *surveyed == "" {
		t.Skip("it needs -survey=VERSION")
	}
	r := buildRelease(t, *surveyed)
	found := map[string][]int{} // The runs are numbered from 1.
	run := 0
	sim.Test(t, sim.Options{Seed: 1, Runs: 100}, func(t *testing.T, w *sim.World) {
		run++
		c := startCluster(t, w, r, true)
		c.violations(t, func(line string) {
			name := "another bug, or one that cannot be told apart"
			if i := slices.IndexFunc(bugs, func(b bug) bool { return b.version == r.version && b.explains(line, c) }); i >= 0 {
				name = bugs[i].name
			}
			if !slices.Contains(found[name], run) {
				found[name] = append(found[name], run)
				t.Logf("run %d: %s: %s", run, name, line)
			}
		})
	})
	for name, runs := range found {
		fmt.Printf("%s: %d of %d runs: %v\n", name, len(runs), run, runs)
	}
}
