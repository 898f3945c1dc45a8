//go:build linux && (amd64 || arm64)

package filecalls

import (
	"math/rand/v2"
	"time"

	"github.com/axle/axle/internal/saturate"
	"github.com/axle/axle/internal/sim/bridge"
)

// diskWork is what a call asks of the disk. The zero diskWork takes no time, and no
// fault fails it.
type diskWork struct {
	op   string // as the history names the call when a fault fails it
	cost cost
}

type cost int

const (
	free cost = iota
	looking
	changing
	syncing
)

func looks(op string) diskWork   { return diskWork{op, looking} }
func changes(op string) diskWork { return diskWork{op, changing} }
func syncs(op string) diskWork   { return diskWork{op, syncing} }

// speed is how fast the disk is for one process, so that seeds and restarts vary it.
type speed struct {
	longest time.Duration // of a call that changes something
	rarity  int           // one call in so many takes time, apart from syncs
}

func drawSpeed(r *rand.Rand) speed {
	return speed{longest: 50 * time.Microsecond << r.IntN(7), rarity: 1 << r.IntN(4)}
}

func (s speed) draw(r *rand.Rand, c cost) time.Duration {
	if c != syncing && r.IntN(s.rarity) != 0 {
		return 0
	}
	longest := [...]time.Duration{looking: s.longest / 32, changing: s.longest, syncing: 2 * s.longest}[c]
	return 1 + time.Duration(r.Int64N(int64(longest)))
}

// begin makes a call take its time. The effect comes afterwards, so that a kill or
// a crash in that time prevents it.
func (p *process) begin(c *bridge.Call, e diskWork) error {
	p.diskWork = e
	if e.cost == free {
		return nil
	}
	return c.Take(saturate.Add(p.host.view.Faults().Delay, p.speed.draw(p.rand, e.cost)))
}

// begin also has a call on an open file take its chance of failing.
func (f *file) begin(c *bridge.Call, e diskWork) error {
	if !f.isOnDisk() {
		return nil
	}
	if e.cost == changing && f.syncsWrites() {
		e.cost = syncing
	}
	if err := f.process.begin(c, e); err != nil {
		return err
	}
	return f.mayFail()
}

func (f *file) mayFail() error {
	if e := f.process.diskWork; e.cost != free && f.view.Faults().Error > 0 {
		return f.view.MayFail(e.op, f.disk.Path()[1:])
	}
	return nil
}
