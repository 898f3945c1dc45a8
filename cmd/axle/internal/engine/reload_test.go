package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

func TestReloadKeepsUnchangedTargets(t *testing.T) {
	inBubble(t, Options{Loops: loopCount{n: 2}}, checkOf("module: tcp, every: 1s, labels: {team: old}", a, b), map[string]string{a: "ppppppf"}, func(r *rig) {
		r.pass(5500 * time.Millisecond)
		before, runsOfB := r.Table().Find("tcp", a).Record, len(r.startsOf(b))
		equal(r.t, "the reload", r.reload(checkOf("module: tcp, every: 1s, fall: 100, labels: {team: new}", c, a)), nil)
		r.pass(4500 * time.Millisecond)

		after := r.Table().Find("tcp", a)
		equal(r.t, "the record", after.Record, before)
		equal(r.t, "the history", len(after.History()), 10)
		equal(r.t, "the labels", fmt.Sprint(after.Labels), "[{team new}]")
		equal(r.t, "health under the new fall", after.State().Health, health.Up)
		equal(r.t, "runners of the kept target", r.runners(a), 1)
		onGrid(r.t, r.startsOf(a), time.Second)

		equal(r.t, "the removed target", r.Table().Find("tcp", b), nil)
		equal(r.t, "its runs", len(r.startsOf(b)), runsOfB)
		equal(r.t, "its runners", r.runners(b), 0)
		equal(r.t, "health of the new target", r.state("tcp", c).Health, health.Up)
	})
}

func TestReloadThatChangesThePlanKeepsWhatIsKnown(t *testing.T) {
	for settings, runs := range map[string]uint64{"name: x, module: patient, every: 1s": 4, "name: x, module: tcp, every: 2s": 2} {
		inBubble(t, Options{}, checkOf("name: x, module: tcp, every: 1s", a), map[string]string{a: "f"}, func(r *rig) {
			r.pass(3 * time.Second)
			before := r.state("x", a)
			equal(r.t, "the reload", r.reload(checkOf(settings, a)), nil)
			equal(r.t, "the health at once", r.state("x", a).Health, health.Down)
			r.pass(4 * time.Second)
			equal(r.t, "the start of the outage", r.state("x", a).Since, before.Since)
			equal(r.t, "the runs", r.state("x", a).Failed, before.Failed+runs)
			equal(r.t, "runners", r.runners(a), 1)
		})
	}
}

func TestFailedReloadChangesNothing(t *testing.T) {
	good := checkOf("module: tcp, every: 1s", a)
	inBubble(t, Options{}, good, nil, func(r *rig) {
		r.pass(time.Second)
		table := r.Table()
		if err := r.reload(checkOf("module: tpc", b)); err == nil || r.Loading().Err == nil {
			r.t.Fatal("a bad file was taken")
		}
		equal(r.t, "the table", r.Table(), table)
		equal(r.t, "the last success", r.Loading().LastSuccess.Sub(r.began), 0)
		equal(r.t, "the next reload", r.reload(good), nil)
		equal(r.t, "the error afterwards", r.Loading().Err, nil)
	})
}

func TestRemovingTargetsFreesTheirSlotsAndPlacesInTheQueue(t *testing.T) {
	hanging := addresses(6)
	inBubble(t, Options{InFlight: 2}, checkOf("module: patient, every: 4s", hanging...), scriptAll(hanging, "h"), func(r *rig) {
		r.pass(4 * time.Second)
		equal(r.t, "the reload", r.reload(checkOf("module: tcp, every: 1s", a)), nil)
		r.pass(time.Minute)
		equal(r.t, "probes in flight", r.Stats().InFlight, 0)
		equal(r.t, "runs of the new target", r.state("tcp", a).Passed, 60)
		equal(r.t, "skipped runs", r.Stats().Skipped, 0)
	})
}

func TestTargetFilesAreRereadAndABadOneKeepsItsTargets(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Error(err)
		}
	}
	write("1.json", `[{"targets": ["`+a+`"]}]`)
	checks := "  - {module: tcp, every: 1s, target_files: ['" + filepath.Join(dir, "*.json") + "']}\n"
	inBubble(t, Options{}, checks, nil, func(r *rig) {
		expect := func(problem bool, names ...string) {
			r.t.Helper()
			r.pass(3 * time.Second)
			var got []string
			for entry := range r.Table().All() {
				got = append(got, entry.Name)
				equal(r.t, "health of "+entry.Name, entry.State().Health, health.Up)
			}
			equal(r.t, "the targets", strings.Join(got, " "), strings.Join(names, " "))
			equal(r.t, "a problem", r.Table().Checks[0].FileProblem() != "", problem)
		}
		expect(false, a)
		write("2.json", `[{"targets": ["`+b+`"]}]`)
		expect(false, a, b)
		write("2.json", `[{"targets": ["`)
		expect(true, a, b)
		write("2.json", `[{"targets": ["`+c+`"], "labels": {"rack": "7"}}]`)
		expect(false, a, c)
		equal(r.t, "the file's label", fmt.Sprint(r.Table().Find("tcp", c).Labels), "[{rack 7}]")
		equal(r.t, "runs of the target that stayed", r.state("tcp", a).Passed, 12)
		equal(r.t, "runners of the one that went", r.runners(b), 0)
	})
}

func TestPasswordInAnAddressIsUsedButNotShown(t *testing.T) {
	const address = "http://alice:hunter2@127.0.0.1:1/"
	inBubble(t, Options{}, checkOf("module: web, every: 1s", address), nil, func(r *rig) {
		r.pass(time.Second)
		entry, web := r.Table().Checks[0].Entries[0], r.Table().Config.Modules["web"]
		equal(r.t, "runs with the whole address", len(r.startsOf(address)), 1)
		equal(r.t, "the password in name or labels", strings.Contains(fmt.Sprint(entry.ID(), entry.Labels), "hunter2"), false)
		equal(r.t, "listing of the address", r.Table().Lists(web, address), true)
		equal(r.t, "listing of its name", r.Table().Lists(web, entry.Name), false)
	})
}
