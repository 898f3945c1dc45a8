package sched

import (
	"math"
	"reflect"
	"testing"
)

func TestSlotWhoseGenerationsAreUsedUpIsRetired(t *testing.T) {
	var r registry
	last := r.add()
	last.id = math.MaxUint32 * nextGeneration
	r.remove(last)
	if next := r.add(); next == last {
		t.Errorf("the slot was used again, as task %#x", next.id)
	}
}

func TestChunkOfTasksFitsItsSizeClass(t *testing.T) {
	if size := reflect.TypeFor[[chunkSize]task]().Size(); size+8 > 32<<10 {
		t.Errorf("a chunk is %d bytes, %d for each task", size, size/chunkSize)
	}
}
