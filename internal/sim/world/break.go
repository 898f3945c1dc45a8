package world

import "time"

// breakpoint is not an alarm, since one more alarm would change the run.
type breakpoint struct {
	at   time.Duration
	hold func() // nil for none
}

// Break has hold called once, before the world does anything at or after a time.
// The clock may be past that time by then.
func (w *World) Break(at time.Duration, hold func()) { w.breakpoint = breakpoint{at, hold} }

func (w *World) breakIfDue() {
	if b := w.breakpoint; b.hold != nil && w.Elapsed() >= b.at {
		w.breakpoint = breakpoint{}
		b.hold()
	}
}
