package engine

import "github.com/axle/axle/cmd/axle/internal/discovery"

// setChosenPlans gives the check a plan for each other module that its targets may choose.
// Those that it had before a reload stay, so that their targets go on undisturbed.
func (c *Check) setChosenPlans(before *Check) {
	c.chosen = map[string]*Plan{}
	for _, m := range c.Config.Modules() {
		if m == c.Config.Module {
			continue
		}
		var plan *Plan
		if before != nil && before.plan == c.plan {
			plan = before.chosen[m.Digest]
		}
		if plan == nil {
			plan = newPlan(c.Config)
			plan.Module, plan.Timeout, plan.durations = m, c.Config.TimeoutFor(m), c.plan.durations
		}
		c.chosen[m.Digest] = plan
	}
}

// planFor returns how a target is probed. It is nil for a target whose module the check no
// longer allows, which is left only in a file that has not been read since the reload.
func (c *Check) planFor(t discovery.Target) *Plan {
	switch m := c.Config.ModuleFor(t.Params); {
	case m == c.Config.Module, m == nil && t.Refusal != "":
		return c.plan
	case m == nil:
		return nil
	default:
		return c.chosen[m.Digest]
	}
}
