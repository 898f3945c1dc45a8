package engine

import (
	"math"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// A Run is a line of a target's history.
type Run struct {
	UnixMilli int64
	Step      uint16
	Reason    probe.Reason
	length    uint16
}

// stepsPerDoubling is the scale of a run's length, which is logarithmic. It is
// good to three figures.
const stepsPerDoubling = 1024

// Duration returns how long the run took.
func (r Run) Duration() time.Duration {
	return time.Duration(math.Exp2(float64(r.length)/stepsPerDoubling)) - 1
}

// A packedRun is a Run in ten bytes, because histories are the largest part of
// a target. Its first 48 bits hold the time, until the year 2109, and the reason.
type packedRun struct {
	when         [3]uint16
	length, step uint16
}

const reasonBits = 6

func pack(o *Outcome) packedRun {
	when := uint64(o.At.UnixMilli())<<reasonBits | uint64(o.Verdict())
	return packedRun{
		when:   [3]uint16{uint16(when >> 32), uint16(when >> 16), uint16(when)},
		length: uint16(math.Round(stepsPerDoubling * math.Log2(1+float64(max(o.Duration, 0))))),
		step:   o.Step,
	}
}

func (p packedRun) unpack() Run {
	when := int64(p.when[0])<<32 | int64(p.when[1])<<16 | int64(p.when[2])
	return Run{UnixMilli: when >> reasonBits, Reason: probe.Reason(when % (1 << reasonBits)), Step: p.step, length: p.length}
}
