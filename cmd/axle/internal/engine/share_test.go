package engine

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/sim"
)

// A listeningOwner owns everything, and notes the terms that are announced.
type listeningOwner struct {
	cluster.Owner
	overlap   time.Duration
	announced atomic.Value
}

func (o *listeningOwner) Announce(checks []*cluster.Check) time.Duration {
	o.announced.Store(checks[0].Terms)
	return o.overlap
}

func TestChecksAreSharedOnlyIfNameModulesAndTimingAgree(t *testing.T) {
	const check = "name: x, module: tcp"
	owner := &listeningOwner{Owner: cluster.All}
	inBubble(t, Options{Owner: owner}, checkOf(check, a, b), nil, func(r *rig) {
		first := owner.announced.Load()
		for text, want := range map[string]bool{
			checkOf(check+", fall: 3, labels: {team: x}", b, a): true,
			checkOf(check, a, c):                          true, // lists are compared apart
			checkOf(check+", every: 1h", a, b):            false,
			checkOf(check+", hostname: x.test", a, b):     false,
			checkOf(check+", allow_modules: [web]", a, b): false,
			checkOf("name: y, module: tcp", a, b):         false,
			checkOf("name: x, module: patient", a, b):     false,
		} {
			equal(r.t, "the reload", r.reload(text), nil)
			equal(r.t, "agreement with "+text, owner.announced.Load() == first, want)
		}
	})
}

// The check runs once a year. Its second member comes, stays for a while, and leaves.
func TestScheduledTargetFromAnotherMemberIsRunSoon(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		f := newSimFleet(t, w, bug{}, func(*simMember) []string { return nil })
		f.excuseUntil(time.Now().Add(time.Hour))
		f.timing = "schedule: '0 0 1 7 *'"
		runs := func() (by []string) {
			f.pass(20 * time.Second)
			f.locked(func() {
				by = slices.Concat(slices.Collect(maps.Values(f.pollers))...)
				clear(f.pollers)
			})
			return slices.Sorted(slices.Values(by))
		}
		f.start("a", 0, time.Second)
		equal(t, "runs of a member that is alone", len(runs()), 0)
		f.start("b", 0, time.Second)
		taken := runs()
		share := f.members["b"].engine.Load().Table().Len()
		equal(t, "runs after a second came", fmt.Sprint(taken), fmt.Sprint(slices.Repeat([]string{"b"}, max(share, 1))))
		close(f.members["b"].terminate)
		equal(t, "runs after it left", fmt.Sprint(runs()), fmt.Sprint(slices.Repeat([]string{"a"}, share)))
	})
}

func TestRemovedTargetIsPolledUntilOthersCanHaveTakenItOver(t *testing.T) {
	owner := &listeningOwner{Owner: cluster.All, overlap: time.Second}
	inBubble(t, Options{Owner: owner}, checkOf("module: tcp, every: 100ms", a, b), nil, func(r *rig) {
		equal(r.t, "the reload", r.reload(checkOf("module: tcp, every: 100ms", a)), nil)
		equal(r.t, "the targets", r.names(), a)
		r.pass(time.Minute)
		equal(r.t, "its runs", len(r.startsOf(b)), 10)
		equal(r.t, "its runners", r.runners(b), 0)
	})
}
