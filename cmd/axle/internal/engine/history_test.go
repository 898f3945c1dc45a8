package engine

import (
	"reflect"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

func TestPackedRunKeepsItsTimeReasonStepAndThreeFiguresOfItsLength(t *testing.T) {
	at := time.Date(2100, time.March, 1, 2, 3, 4, 567_000_000, time.UTC)
	for reason := range probe.Canceled + 1 {
		for _, d := range []time.Duration{0, 87 * time.Microsecond, 1234 * time.Millisecond, 1000 * time.Hour} {
			run := pack(&Outcome{Result: probe.Result{Duration: d, Reason: reason, Step: 10_000}, At: at}).unpack()
			if run.UnixMilli != at.UnixMilli() || run.Reason != reason || run.Step != 10_000 || (run.Duration()-d).Abs() > d/2000 {
				t.Errorf("%v for %v came back as %+v, for %v", reason, d, run, run.Duration())
			}
		}
	}
}

// A million targets have a million of each, so a step to the allocator's next size counts.
func TestSizesOfWhatEachTargetHolds(t *testing.T) {
	for kind, most := range map[reflect.Type]uintptr{
		reflect.TypeFor[target](): 448, reflect.TypeFor[task](): 64, reflect.TypeFor[Outcome](): 96,
		reflect.TypeFor[probe.Target](): 96, reflect.TypeFor[Entry](): 24,
	} {
		if kind.Size() > most {
			t.Errorf("%v has %d bytes, want at most %d", kind, kind.Size(), most)
		}
	}
}
