package health

import (
	"math"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// HistoryLength is how many of a target's runs are remembered.
const HistoryLength = 30

// A Run is one of a target's recent runs.
type Run struct {
	Number   uint64        // from 1
	At       time.Time     // when it ended, to the second
	Duration time.Duration // within 1%, from a microsecond to an hour
	Reason   probe.Reason
	Step     uint16 // 0 outside any step, and beyond lastStep
}

// recentRuns is a ring, whose cursor is the count of runs. It is the largest part of a target.
type recentRuns [HistoryLength]packedRun

// A packedRun is a Run in 48 bits. Its time goes round every two years, and is read from that of the next run.
type packedRun [3]uint16

const (
	timeBits, lengthBits, reasonBits, stepBits = 26, 11, 5, 6

	lastStep         = 1<<stepBits - 1
	stepsPerDoubling = 64 // of the length, whose scale is logarithmic
)

func (ring *recentRuns) put(count uint64, o *Outcome) {
	length := math.Round(stepsPerDoubling * math.Log2(1+max(o.Duration.Seconds(), 0)*1e6))
	bits := uint64(o.At.Unix())<<lengthBits | min(uint64(length), 1<<lengthBits-1)
	bits = (bits<<reasonBits | uint64(o.Verdict())) << stepBits
	if o.Step <= lastStep {
		bits |= uint64(o.Step)
	}
	ring[count%HistoryLength] = packedRun{uint16(bits >> 32), uint16(bits >> 16), uint16(bits)}
}

// unpack takes the run's time to be within a day after next, for a clock that was set back, or else before it.
func (p packedRun) unpack(next time.Time) (run Run) {
	bits := int64(p[0])<<32 | int64(p[1])<<16 | int64(p[2])
	take := func(width int) (field int64) {
		field, bits = bits&(1<<width-1), bits>>width
		return field
	}
	run.Step, run.Reason = uint16(take(stepBits)), probe.Reason(take(reasonBits))
	run.Duration = time.Duration((math.Exp2(float64(take(lengthBits))/stepsPerDoubling) - 1) * 1e3)
	latest := next.Add(24 * time.Hour).Unix()
	run.At = time.Unix(latest-(latest-bits)&(1<<timeBits-1), 0)
	return run
}

// History returns the recent runs, oldest first.
func (r *Record) History() []Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := r.runCount()
	runs := make([]Run, min(count, HistoryLength))
	if count == 0 {
		return runs
	}
	latest := r.troubleSoFar().shortage
	if latest == nil {
		latest = r.last
	}
	for i, next := len(runs)-1, latest.At; i >= 0; i, count = i-1, count-1 {
		runs[i] = r.runs[(count-1)%HistoryLength].unpack(next)
		runs[i].Number, next = count, runs[i].At
	}
	return runs
}
