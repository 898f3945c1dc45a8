package engine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/discovery"
)

// A listeningOwner owns everything, and notes what is announced.
type listeningOwner struct {
	cluster.Owner
	overlap   time.Duration
	announced atomic.Value
}

func (o *listeningOwner) Announce(checks []string) time.Duration {
	o.announced.Store(strings.Join(checks, " "))
	return o.overlap
}

func TestChecksAreSharedOnlyIfNameModuleTargetsAndSourcesAgree(t *testing.T) {
	file := filepath.Join(t.TempDir(), "targets.json")
	if err := os.WriteFile(file, []byte(`[{"targets": ["`+b+`"]}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	const check = "name: x, module: tcp"
	owner := &listeningOwner{Owner: cluster.All}
	inBubble(t, Options{Owner: owner}, checkOf(check, a, b), nil, func(r *rig) {
		first := owner.announced.Load()
		for text, want := range map[string]bool{
			checkOf(check+", fall: 3, labels: {team: x}", b, a): true,
			checkOf(check+", target_files: ['"+file+"']", a):    true,
			checkOf(check, a):                         false,
			checkOf(check, a, c):                      false,
			checkOf("name: y, module: tcp", a, b):     false,
			checkOf("name: x, module: patient", a, b): false,
		} {
			equal(r.t, "the reload", r.reload(text), nil)
			equal(r.t, "agreement with "+text, owner.announced.Load() == first, want)
		}
	})
	equal(t, "agreement of two sources", cluster.Digest("x", "m", nil, []string{"1"}) == cluster.Digest("x", "m", nil, []string{"2"}), false)
}

func TestCheckIsAnnouncedOnlyOnceItsSourceHasGivenTargets(t *testing.T) {
	var f feed
	owner := &listeningOwner{Owner: cluster.All}
	inBubble(t, Options{Owner: owner, Sources: f.sources}, checkOf("module: tcp", a), nil, func(r *rig) {
		for i, u := range []discovery.Update{{Err: errors.New("down")}, listOf(""), {Err: errors.New("down")}} {
			f.send(r, u)
			equal(r.t, "whether it is announced", owner.announced.Load() != "", i > 0)
		}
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
