package discovery

import (
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A Loading is one reading of the local sources of a check.
type Loading struct {
	Report *setting.Report

	// Targets are those that were read, in order and each once. Reading stops soon after MaxTargets.
	Targets []Target

	seen     map[identity]struct{}
	repeated bool // some target is listed twice
}

type identity struct {
	address string
	params  string
}

func (t Target) identity() identity { return identity{t.Address, t.ParamText()} }

// note reports whether the target is new.
func (l *Loading) note(t Target) bool {
	if l.seen == nil {
		l.seen = map[identity]struct{}{}
	}
	id := t.identity()
	if _, twice := l.seen[id]; twice {
		l.repeated = true
		return false
	}
	l.seen[id] = struct{}{}
	return true
}

func (l *Loading) full() bool { return len(l.seen) > MaxTargets }

// keep adds a source's targets, which have been noted. A check's only list is not copied.
func (l *Loading) keep(targets []Target) {
	if l.Targets == nil && !l.repeated {
		l.Targets = slices.Clip(targets)
		return
	}
	l.Targets = append(l.Targets, targets...)
	if l.repeated {
		clear(l.seen)
		l.Targets = slices.DeleteFunc(l.Targets, func(t Target) bool { return !l.note(t) })
	}
}

// A localList gathers the targets of one file, and warns on their lines.
type localList struct {
	check   *Check
	loading *Loading
	file    string
	rules   *application
	targets []Target
}

func newLocalList(c *Check, l *Loading, file string, meta ...probe.Label) *localList {
	return &localList{check: c, loading: l, file: file, rules: c.Rules.newApplication(meta, true)}
}

// add takes in the addresses of a group, whose labels stand on labelsLine.
func (s *localList) add(addresses setting.Addresses, g *Group, labelsLine int) {
	warnf := func(line int, format string, args ...any) { s.loading.Report.Warnf(s.file, line, format, args...) }
	s.targets = slices.Grow(s.targets, min(len(addresses), MaxTargets))
	for _, a := range addresses {
		if s.loading.full() || len(s.targets) > MaxTargets {
			return
		}
		t, keep, err := s.rules.apply(Target{a.Text, g})
		for _, warning := range s.rules.takeWarnings() {
			warnf(labelsLine, "%s", warning)
		}
		if err != nil {
			warnf(a.Line, "target %.200q is left out: %v", setting.DisplayAddress(a.Text), err)
		}
		if !keep {
			continue
		}
		s.targets = append(s.targets, t)
		if !s.loading.note(t) {
			warnf(a.Line, "check %q already has target %q; the first one counts", s.check.Name, setting.DisplayAddress(t.Address))
		} else if t.Refusal != "" {
			warnf(a.Line, "target %q will not be probed: %s", setting.DisplayAddress(t.Address), t.Refusal)
		} else if err := s.check.Rules.Judge.AddressFault(t); err != nil { // A bad target costs only its own probes.
			warnf(a.Line, "target %q: %v; its probes will fail", setting.DisplayAddress(t.Address), err)
		}
	}
}
