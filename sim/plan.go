package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/internal/sim/world"
)

type faultKind string

const (
	partition faultKind = "partition"
	block     faultKind = "block"
	reset     faultKind = "reset"
	stall     faultKind = "stall"
	clockStep faultKind = "step the clock of"
	crash     faultKind = "crash"
	kill      faultKind = "kill"
	terminate faultKind = "stop"
)

// fault is one injection of Chaos and its repair.
type fault struct {
	number int
	// Start counts from the call of Chaos. In an injected fault it is the world's time.
	start, length time.Duration
	kind          faultKind
	hosts         []string // on the network, the first is set against the others
	step          time.Duration

	// An aimed fault waits for a moment of its first host, but no longer than patience.
	moment   world.Moment
	skip     int
	patience time.Duration
}

func (f fault) isAimed() bool { return f.moment != world.Moment{} }

func (f fault) String() string {
	text := strings.Join(f.hosts, ", ")
	if arrow := map[faultKind]string{partition: " <-> ", reset: " <-> ", block: " -> "}[f.kind]; arrow != "" {
		text = f.hosts[0] + arrow + strings.Join(f.hosts[1:], ", ")
	}
	if f.kind == clockStep {
		text += " by " + f.step.Round(time.Microsecond).String()
	}
	if f.kind != reset {
		text += " for " + f.length.Round(time.Millisecond).String()
	}
	if f.isAimed() {
		text += fmt.Sprintf(", %v of %s", f.moment, f.hosts[0])
	}
	return fmt.Sprintf("%12.6fs  #%d %s %s", f.start.Seconds(), f.number, f.kind, text)
}

// mix is the sort of chaos that one seed has.
type mix struct {
	kinds   []faultKind // each as often as its weight
	every   float64
	longest time.Duration
}

// evenMix has every kind that the options allow.
func (o ChaosOptions) evenMix() mix {
	kinds := []faultKind{stall}
	if len(o.Hosts) > 1 {
		kinds = append(kinds, partition, partition, partition, block, reset)
	}
	if o.Clocks > 0 {
		kinds = append(kinds, clockStep)
	}
	if o.Restart != nil {
		kinds = append(kinds, crash, crash, kill, terminate)
	}
	return mix{kinds, float64(o.Every), o.Longest}
}

// vary leaves out about half of the kinds in most seeds. A bug that needs several
// faults of one kind is rare in an even mix, where other faults also hide it.
func (m mix) vary(r *rand.Rand) mix {
	if r.IntN(4) > 0 {
		kept := oneOf(r, m.kinds...)
		for _, kind := range slices.Compact(slices.Clone(m.kinds)) {
			if kind != kept && r.IntN(2) == 0 {
				m.kinds = slices.DeleteFunc(m.kinds, func(k faultKind) bool { return k == kind })
			}
		}
	}
	m.every *= oneOf(r, 0.5, 1, 1, 2)
	m.longest = max(m.longest/oneOf[time.Duration](r, 1, 1, 4, 32), 1)
	return m
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (o ChaosOptions) plan(r *rand.Rand, without omissions) (faults []fault) {
	m := o.evenMix()
	if !without.variety {
		m = m.vary(r)
	}
	for start := time.Duration(0); ; {
		gap := r.ExpFloat64() * m.every
		if gap >= float64(o.For-start) {
			return faults
		}
		start += time.Duration(gap)
		f := o.drawFault(r, m, start)
		if without.aim {
			f.moment = world.Moment{}
		}
		faults = append(faults, f)
	}
}

func (o ChaosOptions) drawFault(r *rand.Rand, m mix, start time.Duration) fault {
	f := fault{start: start, length: min(time.Duration(1+r.Int64N(int64(m.longest))), o.For-start), kind: oneOf(r, m.kinds...)}
	f.hosts = slices.Clone(o.Hosts)
	r.Shuffle(len(f.hosts), func(i, j int) { f.hosts[i], f.hosts[j] = f.hosts[j], f.hosts[i] })
	count := len(f.hosts)
	switch f.kind {
	case stall:
		count = 1
	case clockStep:
		count = 1
		largest := max(o.Clocks/oneOf[time.Duration](r, 1, 1, 10, 1000), 1)
		f.step = time.Duration(1+r.Int64N(int64(largest))) * oneOf[time.Duration](r, 1, -1)
	case crash, kill, terminate:
		count = oneOf(r, 1, count)
		if r.IntN(3) > 0 {
			f.moment = world.Moment{Action: oneOf(r, world.Sync, world.Sync, world.Rename, world.Reply), After: r.IntN(2) == 0}
			f.skip = oneOf(r, 0, 0, 1, 2+r.IntN(6)) // to get into the middle of a sequence too
			f.patience = min(o.Longest, o.For-start-f.length)
		}
	default:
		count = oneOf(r, 2, count)
	}
	f.hosts = f.hosts[:count]
	return f
}
