package redfish

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// goneFor is how long a part that has vanished is a fault.
	goneFor = 24 * time.Hour

	// startsWithin is how long a system may take to list its parts again after it was switched on.
	startsWithin = 15 * time.Minute

	// maxListed bounds the parts that are remembered for one BMC.
	maxListed = 4096
)

// isMissedWhenGone holds the kinds of part that drop out of a list when they die.
var isMissedWhenGone = map[string]bool{"PowerSupply": true, "Fan": true, "Drive": true}

// listedPart is a supply, fan or drive that a poll has found.
type listedPart struct {
	part              probe.Fault
	collection, trail string
	location          string
	goneSince         time.Time // zero while it is there
	loss              uint64    // its number among the parts that have gone
}

// slot is the same for a part and its replacement, if the BMC says where they are.
func (p listedPart) slot() probe.Fault {
	return probe.Fault{Device: p.part.Device, Kind: p.part.Kind, Name: cmp.Or(p.location, p.part.Name)}
}

// presence remembers which parts a server had. Any goroutine may use it.
type presence struct {
	mu      sync.Mutex
	parts   []listedPart
	lastOff time.Time
	losses  uint64
}

// update takes in the parts that a walk found, and returns those that are gone but for the first
// so many losses. A part is not missed while a failed read hides it, or while a system is off or starting.
func (p *presence) update(w *Walk, told uint64) (gone []listedPart, losses uint64) {
	found, taken := w.listedParts()
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if w.power.anyOff() {
		p.lastOff = now
	}
	settled := p.lastOff.IsZero() || now.Sub(p.lastOff) > startsWithin
	for _, old := range p.parts {
		if taken[old.slot()] || taken[old.part] || len(found) >= maxListed {
			continue
		}
		if old.goneSince.IsZero() && settled && !w.hides(old.trail) {
			p.losses++
			old.goneSince, old.loss = now, p.losses
		}
		if !old.goneSince.IsZero() && now.Sub(old.goneSince) >= goneFor {
			continue
		}
		found = append(found, old)
		if old.loss > told {
			gone = append(gone, old)
		}
	}
	p.parts = slices.Clip(found)
	return gone, p.losses
}

// listedParts returns the parts of a walk that would be missed, and the slots and series that they take.
func (w *Walk) listedParts() (found []listedPart, taken map[probe.Fault]bool) {
	taken = map[probe.Fault]bool{}
	for _, o := range w.origins {
		for part := range o.source.Healths() {
			if isMissedWhenGone[part.Kind] && !taken[part] {
				p := listedPart{part: part, collection: o.collection, trail: o.trail, location: o.location}
				found, taken[part], taken[p.slot()] = append(found, p), true, true
			}
		}
	}
	return found, taken
}
