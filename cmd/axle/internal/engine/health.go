package engine

import "github.com/axle/axle/cmd/axle/internal/config"

// Health is what a target's runs add up to.
type Health uint8

// The first result decides between Up and Down. After that it takes the check's
// fall failures in a row to go down, and its rise successes to come up.
const (
	Unknown Health = iota
	Up
	Down
)

// String returns "unknown", "up" or "down".
func (h Health) String() string { return [...]string{"unknown", "up", "down"}[h] }

// A Change is a change of health, and the run that caused it.
type Change struct {
	From, To Health
	Outcome  *Outcome
}

// count takes one run into account, and returns the health that follows. The poller's own trouble counts for nothing.
func (t *target) count(o *Outcome, check *config.Check) Health {
	health := t.state.Health // only this loop writes it, so reading it needs no lock
	seen, needed := Up, check.Rise
	if o.Verdict().OfTarget() {
		seen, needed = Down, check.Fall
	} else if !o.Passed() {
		return health
	}
	if t.streak++; health == seen || health == Unknown || int(t.streak) >= needed {
		health, t.streak = seen, 0
	}
	return health
}
