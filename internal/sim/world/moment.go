package world

import (
	"slices"
	"time"
)

// Action is something that a guest does, at which a fault can be aimed.
type Action string

// The actions.
const (
	Sync   Action = "sync"
	Rename Action = "rename"
	Reply  Action = "reply" // any write to a socket
)

// Moment is just before or just after an action.
type Moment struct {
	Action Action
	After  bool
}

func (m Moment) String() string {
	if m.After {
		return "just after a " + string(m.Action)
	}
	return "just before a " + string(m.Action)
}

// trigger waits for a moment of its host.
type trigger struct {
	moment Moment
	skip   int
	fire   func(reached bool)
}

// At calls fire once: when the host reaches the moment after it has passed it
// skip times, or else after the limit. It calls nothing once the world is being closed.
func (h *Host) At(m Moment, skip int, limit time.Duration, fire func(reached bool)) {
	t := &trigger{m, skip, fire}
	h.triggers = append(h.triggers, t)
	h.World.After(limit, func() {
		if i := slices.Index(h.triggers, t); i >= 0 {
			h.triggers = slices.Delete(h.triggers, i, i+1)
			fire(false)
		}
	})
}

// IsAimedAt reports that something waits for a moment of the host.
func (h *Host) IsAimedAt() bool { return len(h.triggers) > 0 && !h.World.frozen }

// Reach says that a program is at the moment. It may end the program, or crash the host.
func (h *Host) Reach(m Moment) {
	for _, t := range h.takeTriggers(m) {
		t.fire(true)
	}
}

// Pass says that some guest has gone past the moment. A loop or a goroutine cannot
// be stopped in the middle of its work, so triggers fire once that is done.
func (h *Host) Pass(m Moment) {
	if !h.IsAimedAt() || h.RunsOnlyPrograms() { // Programs call Reach.
		return
	}
	for _, t := range h.takeTriggers(m) {
		h.World.After(0, func() { t.fire(true) })
	}
}

func (h *Host) takeTriggers(m Moment) (due []*trigger) {
	h.triggers = slices.DeleteFunc(h.triggers, func(t *trigger) bool {
		if t.moment != m {
			return false
		}
		t.skip--
		if t.skip < 0 {
			due = append(due, t)
		}
		return t.skip < 0
	})
	return due
}

// RunsOnlyPrograms reports that the host has a program, and no other kind of guest.
func (h *Host) RunsOnlyPrograms() bool {
	found := false
	for _, g := range h.World.guests {
		if g.host == h && !g.crashed {
			if g.kind != Program {
				return false
			}
			found = true
		}
	}
	return found
}
