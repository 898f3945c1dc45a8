package wheel

import (
	"math"
	"reflect"
	"testing"
	"time"
)

func TestEntryIsHalfACacheLine(t *testing.T) {
	if size := reflect.TypeFor[entry[uint64]]().Size(); size != 32 {
		t.Errorf("an entry takes %d bytes, want 32", size)
	}
}

func TestSlotWithNoGenerationLeftIsRetired(t *testing.T) {
	for name, remove := range map[string]func(*Wheel[int], ID){
		"cancelled": func(w *Wheel[int], id ID) { w.Cancel(id) },
		"expired":   func(w *Wheel[int], _ ID) { w.Expire(time.Second)(func(ID, int) bool { return true }) },
	} {
		w, err := New[int]()
		if err != nil {
			t.Fatal(err)
		}
		slot := w.Add(time.Second, 1).slot()
		w.at(slot).generation = math.MaxUint32
		remove(w, makeID(math.MaxUint32, slot))
		if w.Len() != 0 || w.Value(makeID(0, slot)) != nil {
			t.Errorf("%s: the entry is still there", name)
		}
		for range 2 * pageSize {
			if id := w.Add(time.Second, 2); id.slot() == slot {
				t.Fatalf("%s: the slot was issued again, as %#x", name, id)
			}
		}
	}
}
