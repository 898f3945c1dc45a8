package redfish

import (
	"path"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// A trail names a resource by the links that lead to it, as in "/Systems/1/Storage/A/Drives/2". Unlike an address, it
// always begins with the trail of whatever lists the resource, so it tells what a failed read has hidden.

// trail returns the trail of n. The pages of a collection share one.
func (n *node) trail() string {
	switch {
	case n.parent == nil:
		return ""
	case n.collection || n.address == nil:
		return n.linkTrail()
	}
	return n.linkTrail() + "/" + path.Base(n.address.Path)
}

// linkTrail returns the trail of the collection, array or single link that n belongs to.
func (n *node) linkTrail() string { return n.parent.trail() + "/" + n.property }

func isWithin(trail, above string) bool {
	rest, ok := strings.CutPrefix(trail, above)
	return ok && (rest == "" || rest[0] == '/')
}

// provenance says where a source was found.
type provenance struct {
	source     *sensor.Source
	collection string // a trail
	trail      string
	location   string
}

// note records that a source is described by n itself, or by a property of n.
func (w *Walk) note(s *sensor.Source, n *node, property, location string) {
	o := provenance{source: s, collection: n.linkTrail(), trail: n.trail(), location: location}
	if property != "" {
		o.collection = o.trail + "/" + property
	}
	w.origins = append(w.origins, o)
}

// hides reports whether a failed read may be why the walk did not come to a trail.
func (w *Walk) hides(trail string) bool {
	return slices.ContainsFunc(w.unread, func(unread string) bool { return isWithin(trail, unread) })
}

// coverage tells which collection each fault is in, and which collections were read whole.
func (w *Walk) coverage(gone []listedPart) probe.Coverage {
	c := probe.Coverage{CollectionOf: map[probe.Fault]string{}}
	for _, o := range w.origins {
		for part, health := range o.source.Healths() {
			if health == sensor.Faulty {
				c.CollectionOf[part] = o.collection
			}
		}
	}
	for _, p := range gone {
		c.CollectionOf[p.part] = p.collection
	}

	partial := map[string]bool{}
	for _, trail := range w.unread {
		for ; trail != "" && !partial[trail]; trail = trail[:strings.LastIndexByte(trail, '/')] {
			partial[trail] = true
		}
	}
	for _, n := range w.read {
		if n.parent != nil && !partial[n.parent.trail()] && n.parent.parent != nil {
			continue // Its parent covers it.
		}
		for _, trail := range n.listedTrails() {
			if !partial[trail] {
				c.Whole = append(c.Whole, trail)
			}
		}
	}
	slices.Sort(c.Whole)
	c.Whole = slices.Compact(c.Whole)
	return c
}

// listedTrails returns the trails that n answers for: its own, its collection's, and those of all that it may list.
func (n *node) listedTrails() []string {
	own := n.trail()
	trails := []string{n.linkTrail(), own}
	if !n.collection {
		for _, l := range linksOf[n.kind] {
			trails = append(trails, own+"/"+l.property)
		}
		for _, e := range slices.Concat(partsIn[n.kind], listsIn[n.kind]) {
			trails = append(trails, own+"/"+e.property)
		}
	}
	return trails
}
