package health

import (
	"encoding/binary"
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

// A packedRun is a run's time and length in 40 bits. Its time goes round every two years, and is read from that of the next run.
type packedRun [5]byte

// A verdict is the rest of a run. It is zero for a run that passed, so only a target with trouble keeps any.
type verdict struct {
	reason probe.Reason
	step   uint8
}

const (
	timeBits, lengthBits = 26, 11

	lastStep         = math.MaxUint8
	stepsPerDoubling = 64 // of the length, whose scale is logarithmic
)

// noteRun puts a run that has not been counted yet in the rings.
func (r *Record) noteRun(o *Outcome) {
	place, v := r.runCount()%HistoryLength, verdict{reason: o.Verdict()}
	if o.Step <= lastStep {
		v.step = uint8(o.Step)
	}
	r.runs[place] = packRun(o)
	if v != r.troubleSoFar().verdicts[place] {
		r.troubled().verdicts[place] = v
	}
}

func packRun(o *Outcome) packedRun {
	length := math.Round(stepsPerDoubling * math.Log2(1+max(o.Duration.Seconds(), 0)*1e6))
	var bits [8]byte
	binary.LittleEndian.PutUint64(bits[:], uint64(o.At.Unix())<<lengthBits|min(uint64(length), 1<<lengthBits-1))
	return packedRun(bits[:])
}

// unpack takes the run's time to be within a day after next, for a clock that was set back, or else before it.
func (p packedRun) unpack(next time.Time) (at time.Time, length time.Duration) {
	var padded [8]byte
	copy(padded[:], p[:])
	bits, latest := int64(binary.LittleEndian.Uint64(padded[:])), next.Add(24*time.Hour).Unix()
	at = time.Unix(latest-(latest-bits>>lengthBits)&(1<<timeBits-1), 0)
	return at, time.Duration((math.Exp2(float64(bits&(1<<lengthBits-1))/stepsPerDoubling) - 1) * 1e3)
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
		place := (count - 1) % HistoryLength
		at, length := r.runs[place].unpack(next)
		v := r.troubleSoFar().verdicts[place]
		runs[i], next = Run{Number: count, At: at, Duration: length, Reason: v.reason, Step: uint16(v.step)}, at
	}
	return runs
}
