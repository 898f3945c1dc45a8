package engine

import (
	"reflect"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A million targets have a million of each, so a step to the allocator's next size counts.
func TestSizesOfWhatEachTargetHolds(t *testing.T) {
	for kind, most := range map[reflect.Type]uintptr{
		reflect.TypeFor[health.Record](): 256, reflect.TypeFor[target](): 48, reflect.TypeFor[task](): 48,
		reflect.TypeFor[health.Outcome](): 96, reflect.TypeFor[probe.Target](): 64, reflect.TypeFor[Entry](): 16,
	} {
		if kind.Size() > most {
			t.Errorf("%v has %d bytes, want at most %d", kind, kind.Size(), most)
		}
	}
}
