package discovery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// labelBudget bounds the names and values of the labels that a target gets beyond
	// its check's. Every series of the target repeats them, in every scrape.
	labelBudget = 2 << 10

	// mostWarnings bounds the labels that one list is warned of.
	mostWarnings = 20
)

// A labeler chooses the labels of a target's series from those that relabelling leaves.
// A source may be written for Prometheus too, so a label that axle cannot use is no error.
type labeler struct {
	rules      *Rules
	own        []probe.Label // the check's
	warnUnused bool          // of labels that begin with "__", since no rule reads them

	groups   recent[string, *Group]
	warned   map[string]bool // by the label's name
	warnings []string
}

func newLabeler(r *Rules, warnUnused bool) labeler {
	return labeler{rules: r, own: probe.SortedLabels(r.Labels), warnUnused: warnUnused, groups: recent[string, *Group]{}, warned: map[string]bool{}}
}

// group returns the group of a target, which targets with the same labels share.
func (l *labeler) group(b *labels.Builder, params Params) *Group {
	var kept []probe.Label
	b.Range(func(label labels.Label) {
		if l.usable(label.Name) {
			kept = append(kept, probe.Label{Name: label.Name, Value: label.Value})
		}
	})
	kept = l.withinBudget(kept)
	slices.SortFunc(kept, byName)

	key := labelsKey(append(kept, probe.Labels("", params.Hostname, "", params.Module, "", params.Auth)...))
	g := l.groups[key]
	if g == nil {
		g = &Group{Params: params, Labels: l.named(kept, params)}
		l.groups.put(key, g)
	}
	return g
}

// labelsKey is equal only for equal lists.
func labelsKey(list []probe.Label) string {
	var key strings.Builder
	for _, label := range list {
		fmt.Fprintf(&key, "%d %s%d %s", len(label.Name), label.Name, len(label.Value), label.Value)
	}
	return key.String()
}

func byName(a, b probe.Label) int { return cmp.Compare(a.Name, b.Name) }

func (l *labeler) usable(name string) bool {
	switch name {
	case addressLabel, targetLabel, hostnameLabel, moduleLabel, authLabel, filepathLabel:
		return false
	}
	if strings.HasPrefix(name, "__") && !l.warnUnused {
		return false
	}
	fault := probe.LabelNameFault(name)
	if fault != "" {
		l.warn(name, "is left out: it "+fault)
	}
	return fault == ""
}

// withinBudget leaves out the longest labels until the others fit.
func (l *labeler) withinBudget(all []probe.Label) []probe.Label {
	cost := func(label probe.Label) int {
		if l.rules.Labels[label.Name] == label.Value {
			return 0
		}
		return len(label.Name) + len(label.Value)
	}
	slices.SortFunc(all, func(a, b probe.Label) int { return cmp.Or(cost(a)-cost(b), byName(a, b)) })
	total := 0
	return slices.DeleteFunc(all, func(label probe.Label) bool {
		total += cost(label)
		if total > labelBudget {
			l.warn(label.Name, fmt.Sprintf("is left out: the labels of a target may have %d bytes in all", labelBudget))
		}
		return total > labelBudget
	})
}

// named adds a label for each parameter, so that the series of two targets with one
// address differ. It renames a label that axle sets itself, as Prometheus would.
func (l *labeler) named(kept []probe.Label, params Params) []probe.Label {
	values := make(map[string]string, len(kept))
	for _, param := range params.chosen() {
		values["param_"+param.Name] = param.Value
	}
	taken := func(name string) bool { return values[name] != "" || slices.Contains(l.rules.Reserved, name) }
	var clashing []probe.Label
	for _, label := range kept {
		if taken(label.Name) {
			clashing = append(clashing, label)
		} else {
			values[label.Name] = label.Value
		}
	}
	for _, label := range clashing {
		name := label.Name
		for taken(name) {
			name = "exported_" + name
		}
		values[name] = label.Value
		l.warn(label.Name, fmt.Sprintf("is one that axle sets, so it becomes %q", name))
	}
	return probe.SortedLabels(values)
}

func (l *labeler) warn(name, what string) {
	if !l.warned[name] && len(l.warned) < mostWarnings {
		l.warned[name] = true
		l.warnings = append(l.warnings, fmt.Sprintf("label %.100q %s", name, what))
	}
}
