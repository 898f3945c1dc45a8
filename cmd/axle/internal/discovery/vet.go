package discovery

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// longestAddress is more than servers take as a URL.
const longestAddress = 8 << 10

// Rules are what a check asks of discovered targets, which it does not trust as it does the file's.
type Rules struct {
	Labels        map[string]string           // the check's
	Reserved      []string                    // names of labels that axle sets
	Refusal       func(address string) string // see Group.Refusal
	AdmitHostname func(hostname string) error
}

// Dropped tells of the targets that break the rules.
type Dropped struct {
	Count int
	First string // names one, and why
}

var errNoAddress = errors.New("it is empty, or too long for an address")

// Vet returns the targets that make sense, with the labels that they get. Those that the module refuses are marked.
func (r *Rules) Vet(found []Target) (targets []Target, dropped Dropped) {
	targets = make([]Target, 0, len(found))
	groups := recent[*Group]{}
	for _, t := range found {
		if err := r.admit(t); err != nil {
			if dropped.Count++; dropped.Count == 1 {
				dropped.First = fmt.Sprintf("target %.200q: %v", setting.DisplayAddress(t.Address), err)
			}
			continue
		}
		group := groups[t.Group]
		if group == nil {
			group = r.relabel(t.Group)
			groups.put(t.Group, group)
		}
		if refusal := r.Refusal(t.Address); refusal != "" {
			group = &Group{Hostname: group.Hostname, Labels: group.Labels, Refusal: refusal}
		}
		targets = append(targets, Target{Address: t.Address, Group: group})
	}
	if slices.Equal(targets, found) {
		return found, dropped // so that the list is kept once
	}
	return targets, dropped
}

func (r *Rules) admit(t Target) error {
	if t.Address == "" || len(t.Address) > longestAddress {
		return errNoAddress
	}
	return r.AdmitHostname(t.Hostname)
}

// relabel lays a group's labels over the check's, as for a target file.
func (r *Rules) relabel(g *Group) *Group {
	values := make(map[string]string, len(r.Labels)+len(g.Labels))
	maps.Copy(values, r.Labels)
	for _, l := range g.Labels {
		if probe.LabelNameFault(l.Name) == "" {
			values[unreserved(l.Name, r.Reserved)] = l.Value
		}
	}
	if labels := probe.SortedLabels(values); !slices.Equal(labels, g.Labels) {
		return &Group{Hostname: g.Hostname, Labels: labels}
	}
	return g
}

// unreserved renames a label that axle sets itself, as Prometheus would.
func unreserved(name string, reserved []string) string {
	for slices.Contains(reserved, name) {
		name = "exported_" + name
	}
	return name
}
