package config

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// addresses is a list of targets as written. It is read without reflection, since it may hold a million.
type addresses []address

type address struct {
	text string
	line int
}

func (a *addresses) read(d *decoder, n *yaml.Node, name string) {
	if !d.expect(n, yaml.SequenceNode, name) || !d.spend(n, len(n.Content)) {
		return
	}
	*a = make(addresses, 0, len(n.Content))
	for _, item := range n.Content {
		item = resolve(item)
		if item.Kind != yaml.ScalarNode {
			d.errorf(item.Line, "a target must be an address, not %s; put it in quotes", kindOf(item))
			continue
		}
		text := strings.TrimFunc(item.Value, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
		if text == "" || isNull(item) {
			d.warnf(item.Line, "an empty target is left out")
			continue
		}
		*a = append(*a, address{text, item.Line})
	}
}

// ReadTargets reads the check's target files again, and returns what Targets
// would be now. It blocks. Its error is a Problems.
func (c *Check) ReadTargets() (targets []Target, warnings Problems, err error) {
	var r report
	targets = c.collect(&r)
	countTargets(&r, c, len(targets))
	if errs := r.errors.sorted(); errs != nil {
		return nil, nil, errs
	}
	return targets, r.warnings.sorted(), nil
}

// countTargets reports whether total, which includes the targets of c, is within the limit.
func countTargets(r *report, c *Check, total int) bool {
	if total > MaxTargets {
		r.errorf(c.file, c.line, "with check %q there are more than %d targets, which is the limit", c.Name, MaxTargets)
	}
	return total <= MaxTargets
}

// collect returns the check's targets, and stops one past the limit.
func (c *Check) collect(r *report) []Target {
	s := targetSet{check: c, report: r, seen: make(map[string]struct{}, len(c.Written.Targets))}
	s.add(c.file, c.Written.Targets, sortedLabels(c.Written.Labels))
	for _, pattern := range c.TargetFiles {
		paths := expand(pattern)
		if len(paths) == 0 {
			r.warnf(c.file, c.filesLine, "no file matches %q", pattern)
		}
		for _, path := range paths {
			if len(s.targets) > MaxTargets {
				return s.targets
			}
			if text, err := readRegularFile(path); err != nil {
				r.errorf(c.file, c.filesLine, "target file %q: %v", path, err)
			} else {
				s.addFile(path, text)
			}
		}
	}
	return s.targets
}

// targetSet gathers the targets of one check.
type targetSet struct {
	check   *Check
	report  *report
	seen    map[string]struct{}
	targets []Target
}

func (s *targetSet) add(file string, list addresses, labels []Label) {
	s.targets = slices.Grow(s.targets, min(len(list), MaxTargets))
	for _, a := range list {
		if len(s.targets) > MaxTargets {
			return
		}
		shown := DisplayAddress(a.text)
		if _, twice := s.seen[shown]; twice {
			s.report.warnf(file, a.line, "check %q already has target %q; the first one counts", s.check.Name, shown)
			continue
		}
		// A bad target costs only its own probes.
		if err := s.check.Module.verifyAddress(a.text); err != nil {
			s.report.warnf(file, a.line, "target %q: %v; its probes will fail", shown, err)
		}
		s.seen[shown] = struct{}{}
		s.targets = append(s.targets, Target{Address: a.text, Labels: labels})
	}
}

// targetGroup is an item of a file in Prometheus's file_sd format.
type targetGroup struct {
	Targets addresses         `yaml:"targets"`
	Labels  map[string]string `yaml:"labels"`

	labels block
}

func (g *targetGroup) verify(b block) { g.labels = b.child("labels") }

func (s *targetSet) addFile(path string, text []byte) {
	d := newDecoder(s.report, path, len(text))
	root, ok := d.parse(text)
	if root == nil {
		if ok {
			d.warnf(0, "the file is empty, so it gives no targets")
		}
		return
	}
	var groups []targetGroup
	d.decode(root, &groups, "a target file")
	own, warned := s.check.Module.ownLabels(), map[string]bool{}
	for _, g := range groups {
		s.add(path, g.Targets, s.labelsOf(g, own, warned))
	}
}

// labelsOf lays a group's labels over the check's. The file may be written for
// Prometheus too, so a label that axle cannot use is no error.
func (s *targetSet) labelsOf(g targetGroup, own []string, warned map[string]bool) []Label {
	labels := make(map[string]string, len(g.Labels))
	maps.Copy(labels, s.check.Written.Labels)
	for _, name := range slices.Sorted(maps.Keys(g.Labels)) {
		kept := name
		for slices.Contains(own, kept) {
			kept = "exported_" + kept
		}
		fault := labelNameFault(name)
		if fault == "" {
			labels[kept] = g.Labels[name]
		}
		switch {
		case warned[name]:
		case fault != "":
			g.labels.warnf(name, "label %q is left out: it %s", name, fault)
		case kept != name:
			g.labels.warnf(name, "label %q is one that axle sets, so it becomes %q", name, kept)
		}
		warned[name] = true
	}
	return sortedLabels(labels)
}
