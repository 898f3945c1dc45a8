package world

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/simdisk"
	"github.com/axle/axle/internal/sim/trace"
)

// Faults mirrors sim.Faults, where the fields are explained.
type Faults struct {
	Latency, Jitter time.Duration
	Split           bool
	Buffer          int
	Sockets         int
	Refuse, Reset   float64
	Loss, Reorder   float64
	OffloadDelay    time.Duration
	DiskDelay       time.Duration
	DiskError       float64
	DiskSize        int64
}

// String lists the fields that are set.
func (f Faults) String() string {
	type plain Faults
	set := slices.DeleteFunc(strings.Fields(strings.Trim(fmt.Sprintf("%+v", plain(f)), "{}")), func(field string) bool {
		_, value, _ := strings.Cut(field, ":")
		return value == "0" || value == "0s" || value == "false"
	})
	return "{" + strings.Join(set, " ") + "}"
}

// BufferSize is what a socket holds in each direction.
func (f *Faults) BufferSize() int {
	if f.Buffer > 0 {
		return f.Buffer
	}
	return 256 << 10
}

// SetFaults applies to what happens from now on.
func (w *World) SetFaults(f Faults) {
	w.faults = f
	w.diskFaults.Store(&simdisk.Faults{Delay: f.DiskDelay, Error: f.DiskError, Size: f.DiskSize})
	w.Record(trace.Event{Kind: trace.FaultsSet, Text: f.String()})
}

// Faults returns those of the whole world, which the caller must not change.
func (w *World) Faults() *Faults { return &w.faults }

// Chance reports true with the probability p.
func (w *World) Chance(p float64) bool { return p > 0 && w.Rand.Float64() < p }

// Coin reports true half of the time.
func (w *World) Coin() bool { return w.Rand.Uint64()&1 == 0 }

// UpTo returns a duration from zero to most.
func (w *World) UpTo(most time.Duration) time.Duration {
	if most <= 0 {
		return 0
	}
	return time.Duration(w.Rand.Uint64N(uint64(most) + 1))
}

// Delay returns how long one packet travels.
func (w *World) Delay(f *Faults) time.Duration { return saturate.Add(f.Latency, w.UpTo(f.Jitter)) }

// Piece returns how many of n bytes to move in one go. Tiny pieces are favoured
// because they fall inside headers and delimiters.
func (w *World) Piece(f *Faults, n int) int {
	if !f.Split || n < 2 {
		return n
	}
	switch w.Rand.IntN(4) {
	case 0:
		return n
	case 1:
		return 1 + w.Rand.IntN(min(n, 4))
	default:
		return 1 + w.Rand.IntN(n)
	}
}
