//go:build linux && (amd64 || arm64)

package bridge

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// SpinTicks times SpinTick is how much real processor time a program may use without
// reaching a point at which it could be preempted. After that it is taken to spin for ever.
const SpinTicks = 10

// SpinTick is a variable for the sake of tests.
var SpinTick = time.Second

const (
	// callTime is what every system call takes.
	callTime = time.Microsecond
	// quantum is how many points a busy process passes before it looks for events.
	// They cost several times what the round trip does.
	quantum = 4000
	// wakeLatency is how late an idle process may notice an event. That saves it
	// the round trip for a short sleep.
	wakeLatency = 50 * time.Microsecond
)

// pace is how fast a process works, and how it is preempted.
type pace struct {
	protocol.Settings
	pointTime int64
	rested    uint64 // its count of points when it last made a call or had nothing to do
}

// drawPace spreads the values over orders of magnitude, since each scale finds
// bugs of its own.
func drawPace(r *rand.Rand) pace {
	doubled := func(low int64, times int) int64 { return low << r.IntN(times+1) }
	p := pace{pointTime: doubled(8, 5), Settings: protocol.Settings{
		Span:        uint32(doubled(32, 8)),
		ShuffleOdds: uint32(doubled(1, 4)),
		Pause:       doubled(100_000, 7),
		SpinTicks:   SpinTicks,
		HeapMinimum: 4 << 20,
	}}
	// On average, pauses take as long as the work between them.
	p.PauseOdds = uint32(max(p.Pause/(int64(p.Span)*p.pointTime), 1))
	for i := 0; i < len(p.Seed); i += 8 {
		binary.LittleEndian.PutUint64(p.Seed[i:], r.Uint64())
	}
	return p
}

// nextPointTime returns what a point takes after this request. A process that
// works on and on without a call is probably waiting for the clock in a spin, so
// its points take longer and longer.
func (p *pace) nextPointTime(r *protocol.Request) int64 {
	const patience, perDoubling, mostDoublings = 16 << 20, 1 << 20, 16
	if r.Trap != protocol.Idle || r.Args[1] == 0 {
		p.rested = r.Points
	}
	excess := max(r.Points-p.rested, patience) - patience
	return p.pointTime << min(excess/perDoubling, mostDoublings)
}
