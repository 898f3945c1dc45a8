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

// An identity is a target's address and parameters. It is a string because maps are fastest with those.
type identity string

func (t Target) identity() identity {
	if params := t.ParamText(); params != "" {
		return identity(t.Address + "\x00" + params)
	}
	return identity(t.Address)
}

// expect makes room for the first list's targets, since a map of a million is slow to grow.
func (l *Loading) expect(targets int) {
	if l.seen == nil {
		l.seen = make(map[identity]struct{}, min(targets, MaxTargets+1))
	}
}

// note reports whether the target is new.
func (l *Loading) note(t Target) bool {
	l.expect(1)
	before := len(l.seen)
	l.seen[t.identity()] = struct{}{}
	isNew := len(l.seen) > before
	l.repeated = l.repeated || !isNew
	return isNew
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
