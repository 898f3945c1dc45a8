package wheel

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"time"
)

// A Level is one ring of a wheel. Its span is Tick × Slots. The finest level's
// tick is the wheel's resolution; the others affect only its speed.
type Level struct {
	_ [0]func()

	// Tick is the time that one slot covers. It must be positive, a whole
	// multiple of the tick of the level below, and within that level's span.
	Tick time.Duration

	// Slots must be a power of two, and at most 1,048,576.
	Slots int
}

const (
	maxSlots   = 1 << 20
	roundSlots = 16 // in each level that the wheel adds above the given ones
)

// defaultLevels span a little over two years.
func defaultLevels() []Level {
	levels := make([]Level, 6)
	for i := range levels {
		levels[i] = Level{Tick: time.Millisecond << (6 * i), Slots: 64}
	}
	return levels
}

func validate(levels []Level) error {
	for i, l := range levels {
		if err := l.check(levels[:i]); err != nil {
			return fmt.Errorf("wheel: level %d (%d × %v): %w", i, l.Slots, l.Tick, err)
		}
	}
	return nil
}

func (l Level) check(finer []Level) error {
	switch {
	case l.Slots <= 0 || l.Slots&(l.Slots-1) != 0:
		return errors.New("slots must be a power of two")
	case l.Slots > maxSlots:
		return fmt.Errorf("slots must be at most %d", maxSlots)
	case l.Tick <= 0:
		return errors.New("tick must be positive")
	case len(finer) == 0:
		return nil
	}
	below := finer[len(finer)-1]
	if l.Tick%below.Tick != 0 {
		return fmt.Errorf("tick must be a whole multiple of the tick below, %v", below.Tick)
	}
	if int64(l.Tick/below.Tick) > int64(below.Slots) {
		return fmt.Errorf("tick must be within the span of the level below, %v", below.Tick*time.Duration(below.Slots))
	}
	return nil
}

// A ring is a Level at work. Time is cut into steps of one tick, numbered from
// zero, and the ring has a bucket for each step that follows the current one,
// as far as its buckets go. Times here are unsigned nanoseconds, which leaves room
// to round up the longest Duration.
type ring struct {
	horizon uint64 // the first time that is beyond the ring
	tick    uint64
	mask    uint64 // slots - 1
	base    uint32 // the index of its first bucket in the table

	current  uint64   // the step that the wheel has reached
	soonest  uint64   // no earlier step is occupied
	used     int      // occupied buckets
	occupied []uint64 // a bit for each bucket
}

func newRing(tick uint64, slots, base int) ring {
	r := ring{tick: tick, mask: uint64(slots - 1), base: uint32(base), occupied: make([]uint64, (slots+63)/64)}
	r.turnTo(0)
	return r
}

func (r *ring) turnTo(step uint64) {
	r.current = step
	overflow, horizon := bits.Mul64(step+r.mask+1, r.tick)
	if overflow != 0 {
		horizon = math.MaxUint64
	}
	r.horizon = horizon
}

// bucket returns the index in the table of a step's bucket.
func (r *ring) bucket(step uint64) uint32 { return r.base + uint32(step&r.mask) }

func (r *ring) occupy(step uint64) {
	if r.used == 0 || step < r.soonest {
		r.soonest = step
	}
	r.used++
	i := step & r.mask
	r.occupied[i/64] |= 1 << (i % 64)
}

func (r *ring) vacate(bucket uint32) {
	r.used--
	i := bucket - r.base
	r.occupied[i/64] &^= 1 << (i % 64)
}

// first returns the first occupied step. There must be one.
func (r *ring) first() uint64 {
	step := max(r.soonest, r.current+1)
	for {
		i := step & r.mask
		if word := r.occupied[i/64] >> (i % 64); word != 0 {
			r.soonest = step + uint64(bits.TrailingZeros64(word))
			return r.soonest
		}
		step += min(64-i%64, r.mask+1-i)
	}
}
