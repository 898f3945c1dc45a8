//go:build linux && (amd64 || arm64)

package bridge

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// A program that computes for SpinTicks times SpinTick of real processor time,
// and reaches no point at which it could be preempted, is taken to spin for ever.
const SpinTicks = 10

// SpinTick is a variable for the sake of tests.
var SpinTick = time.Second

// callTime is what every system call takes.
const callTime = time.Microsecond

// drawSettings decides how fast a process works, and how it is preempted. Each
// scale finds bugs of its own, so the values are spread over orders of magnitude.
func drawSettings(r *rand.Rand) protocol.Settings {
	doubled := func(low int64, times int) int64 { return low << r.IntN(times+1) }
	s := protocol.Settings{
		Span:        uint32(doubled(16, 8)),
		PointTime:   doubled(16, 5),
		ShuffleOdds: uint32(doubled(1, 4)),
		Pause:       doubled(100_000, 7),
		SpinTicks:   SpinTicks,
		HeapMinimum: 4 << 20,
	}
	// On average, pauses take as long as the work between them.
	s.PauseOdds = uint32(max(s.Pause/(int64(s.Span)*s.PointTime), 1))
	for i := 0; i < len(s.Seed); i += 8 {
		binary.LittleEndian.PutUint64(s.Seed[i:], r.Uint64())
	}
	return s
}

// quantum is how long a busy process works before it looks for events.
func (p *Process) quantum() time.Duration {
	const points = 4000 // They cost several times what the round trip does.
	return time.Duration(points * p.settings.PointTime)
}
