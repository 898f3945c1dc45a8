//go:build linux && (amd64 || arm64)

package filecalls

import (
	"math/rand/v2"
	"time"

	"github.com/axle/axle/internal/saturate"
)

// cost is how much a call asks of the disk.
type cost int

const (
	free cost = iota // It takes no time, and no fault fails it.
	looks
	changes
	syncs
)

// speed is how fast the disk is for one process, so that seeds and restarts vary it.
type speed struct {
	longest time.Duration // of a call that changes something
	rarity  int           // one call in so many takes time, apart from syncs
}

func drawSpeed(r *rand.Rand) speed {
	return speed{longest: 50 * time.Microsecond << r.IntN(7), rarity: 1 << r.IntN(4)}
}

// Delay returns how long the calling goroutine is to wait before [Process.Call].
func (p *Process) Delay(trap uintptr, a Args) time.Duration {
	cost := calls[trap].cost
	if calls[trap].onFile != nil {
		f, _ := p.guest.File(descriptor(a[0]))
		if f == nil || !f.isOnDisk() {
			return 0
		}
		if cost == changes && f.syncsWrites() {
			cost = syncs
		}
	}
	if cost == free {
		return 0
	}
	return saturate.Add(p.host.view.Faults().Delay, p.speed.draw(p.options.Rand, cost))
}

func (s speed) draw(r *rand.Rand, c cost) time.Duration {
	if c != syncs && r.IntN(s.rarity) != 0 {
		return 0
	}
	longest := [...]time.Duration{looks: s.longest / 32, changes: s.longest, syncs: 2 * s.longest}[c]
	return 1 + time.Duration(r.Int64N(int64(longest)))
}
