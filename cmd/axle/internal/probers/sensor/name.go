package sensor

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxTwins bounds the search among the sources of one name.
const maxTwins = 256

// scope is a set of series that differ only in the source's label, or else the members of a list.
type scope struct{ device, metric, list string }

type (
	series struct {
		scope
		label string
	}
	holding struct {
		scope
		address string
	}
	reservation struct {
		series
		place string
	}
	namesake struct {
		scope
		device *Source
		name   string // as folded
	}
)

// twin is a series that other places may describe too.
type twin struct {
	label, name string
	places      []string
}

// namer gives the sources of one poll their labels.
type namer struct {
	held     map[holding]claim      // from earlier polls, and then from this one
	reserved map[reservation]string // the address that had a series before
	taken    map[series]bool
	twins    map[namesake][]*twin
	repeats  map[series]int
}

// newNamer keeps the earlier claims of sources that have the same name, or that could not be read.
func newNamer(v *Survey, before []storedClaim) *namer {
	n := &namer{
		held: map[holding]claim{}, reserved: map[reservation]string{},
		taken: map[series]bool{}, twins: map[namesake][]*twin{}, repeats: map[series]int{},
	}
	for _, stored := range before {
		c := stored.Value()
		s := v.byAddress[c.address]
		if s != nil && s.Unsure {
			s.Name = c.name
		}
		if s != nil && s.Name == c.name || s == nil && v.isLost(c.address) {
			n.held[c.holding] = c
			n.reserved[reservation{series{c.scope, c.label}, c.place}] = c.address
		}
	}
	return n
}

// label sets the label of s, and returns that of each of its values. They
// differ only where a name is contested for some of its metrics.
func (n *namer) label(s *Source) []string {
	device := s.deviceLabel() // still empty if s is a device
	s.label = s.Name
	if s.List != "" {
		s.label = n.take(s, scope{device: device, list: s.List})
	}
	labels := make([]string, len(s.values))
	for i, v := range slices.Backward(s.values) {
		if t := n.join(s, scope{device: device, metric: v.metric + v.kind}); t != nil {
			labels[i], s.label = t.label, t.label
		}
	}
	for i, v := range s.values {
		if labels[i] != "" {
			continue
		}
		in := scope{device: device, metric: v.metric + v.kind}
		labels[i] = n.take(s, in)
		if key := s.namesake(in); len(n.twins[key]) < maxTwins {
			n.twins[key] = append(n.twins[key], &twin{labels[i], s.Name, []string{s.Place}})
		}
	}
	s.standByReadings(labels)
	return labels
}

// standByReadings makes sure that the health of s is under the label of one of its readings.
func (s *Source) standByReadings(labels []string) {
	var own []string
	for i, v := range s.values {
		if v.metric != ComponentHealthy && !math.IsNaN(v.number) {
			own = append(own, labels[i])
		}
	}
	if len(own) > 0 && !slices.Contains(own, s.label) {
		s.label = own[0]
	}
}

var separators = strings.NewReplacer(" ", "", "_", "")

func (s *Source) namesake(in scope) namesake {
	return namesake{in, s.Device, strings.ToLower(separators.Replace(s.Name))}
}

// join finds the series under which another place has described s: the one of
// the last poll, or else the first of that name that its own place has not matched.
// Only a source without a list may spell the name differently.
func (n *namer) join(s *Source, in scope) *twin {
	var found *twin
	for _, t := range n.twins[s.namesake(in)] {
		if slices.Contains(t.places, s.Place) || s.List != "" && t.name != s.Name || n.isReserved(s, series{in, t.label}) {
			continue
		}
		if found == nil || t.label == n.held[holding{in, s.Address}].label {
			found = t
		}
	}
	if found != nil {
		found.places = append(found.places, s.Place)
		n.hold(s, in, found.label)
	}
	return found
}

// take gives s a series of its own.
func (n *namer) take(s *Source, in scope) string {
	earlier, ok := n.held[holding{in, s.Address}]
	label := earlier.label
	if !ok || n.taken[series{in, label}] {
		for label = s.label; n.taken[series{in, label}] || n.isReserved(s, series{in, label}); {
			label = n.nextSuffix(s, in)
		}
	}
	n.taken[series{in, label}] = true
	n.hold(s, in, label)
	return label
}

// nextSuffix returns "name (id)", and then "name (id, 2)" and so on.
func (n *namer) nextSuffix(s *Source, in scope) string {
	const idBytes = 64
	id := shorten(s.ID, idBytes)
	stem := series{in, shorten(s.Name, maxLabelBytes-len(id)-len(" (, 100000)")) + " (" + id}
	n.repeats[stem]++
	if n.repeats[stem] > 1 {
		return stem.label + ", " + strconv.Itoa(n.repeats[stem]) + ")"
	}
	return stem.label + ")"
}

func (n *namer) isReserved(s *Source, wanted series) bool {
	holder, ok := n.reserved[reservation{wanted, s.Place}]
	return ok && holder != s.Address
}

func (n *namer) hold(s *Source, in scope, label string) {
	h := holding{in, s.Address}
	n.held[h] = claim{h, s.Name, s.Place, label}
}
