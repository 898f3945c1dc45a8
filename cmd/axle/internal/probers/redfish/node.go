package redfish

import (
	"cmp"
	"iter"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// node is a resource, or a page of a collection, as reached by one link.
type node struct {
	link
	parent  *node    // the resource that has the link, or the link to its collection
	address *url.URL // nil if the link leads off the BMC
	index   int      // in its collection; for a page, that of its first member
	page             // once it is read, or if its collection holds it

	source, device *sensor.Source // once it is surveyed
}

// page is the answer for one address.
type page struct {
	doc      gjson.Result
	expanded bool // it holds its members whole
	err      error
}

// pathOf is equal for all spellings of a resource's address.
func pathOf(u *url.URL) string { return strings.TrimSuffix(u.Path, "/") }

func (n *node) key() string { return pathOf(n.address) + "?" + n.address.RawQuery }

func (n *node) isOptional() bool { return n.stage > sensorStage }

// children yields where a walk goes from n, which has been read.
func (w *Walk) children(n *node) iter.Seq[*node] {
	if n.collection {
		return members(n)
	}
	return func(yield func(*node) bool) {
		for _, l := range linksOf[n.kind] {
			if l.stage = max(l.stage, n.stage); !w.follows(n, l) {
				continue
			}
			references := n.doc.Get(l.property)
			l.collection = l.collection && !references.IsArray()
			for i, reference := range elements(references) {
				if to := linkOf(reference); to != "" && !yield(&node{link: l, parent: n, address: resolve(n.address, to), index: i}) {
					return
				}
			}
		}
	}
}

// members yields those of one page, and then the next page.
func members(n *node) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		each, index := n.link, n.index
		each.collection = false
		for _, m := range elements(n.doc.Get("Members")) {
			if linkOf(m) == "" {
				continue
			}
			member := &node{link: each, parent: n.parent, address: resolve(n.address, linkOf(m)), index: index}
			if m.Get("Reading").Exists() || n.expanded && isWhole(m) {
				member.doc = m
			}
			if index++; !yield(member) {
				return
			}
		}
		if next := nextLink(n.doc); next != "" {
			yield(&node{link: n.link, parent: n.parent, address: resolve(n.address, next), index: index})
		}
	}
}

func nextLink(page gjson.Result) string {
	return cmp.Or(page.Get(`Members\@odata\.nextLink`).Str, page.Get(`\@odata\.nextLink`).Str)
}

// isWhole tells an expanded member from a link, and from one that holds an error in its place.
func isWhole(member gjson.Result) bool {
	return !member.Get("error").Exists() && (member.Get("Status").Exists() || member.Get("Id").Exists() && member.Get(`\@odata\.type`).Exists())
}

// follows decides whether a link of n is worth its requests.
func (w *Walk) follows(n *node, l link) bool {
	switch {
	case l.stage < partStage:
		return inUse(n.doc)
	case isAbsent(n.doc): // but a system that is switched off may call itself Disabled
		return false
	case l.kind == "SimpleStorage" && linkOf(n.doc.Get("Storage")) != "": // it would list the same drives
		return false
	case n.stage == partStage || w.session.settings.Components == allComponents || healthOf(n.doc) == sensor.Faulty:
		return true
	}
	return n.kind == "ComputerSystem" && w.isSuspect(n)
}

// isSuspect reports whether a system's summaries or its chassis are not OK.
// A chassis that names no system may be any system's, as a drive enclosure is.
func (w *Walk) isSuspect(system *node) bool {
	if healthOf(system.doc.Get("MemorySummary")) == sensor.Faulty || healthOf(system.doc.Get("ProcessorSummary")) == sensor.Faulty {
		return true
	}
	for _, chassis := range w.faultyChassis {
		if !chassis.doc.Get("Links.ComputerSystems.0").Exists() ||
			linksTo(chassis, "Links.ComputerSystems", system) || linksTo(system, "Links.Chassis", chassis) {
			return true
		}
	}
	return false
}

func linksTo(from *node, property string, to *node) bool {
	for _, reference := range elements(from.doc.Get(property)) {
		if u := resolve(from.address, linkOf(reference)); u != nil && strings.EqualFold(pathOf(u), pathOf(to.address)) {
			return true
		}
	}
	return false
}

// elements yields the objects in an array, with their indexes. Some firmware gives a lone object for an array.
func elements(list gjson.Result) iter.Seq2[int, gjson.Result] {
	return func(yield func(int, gjson.Result) bool) {
		if list.IsObject() {
			yield(0, list)
		} else if list.IsArray() {
			list.ForEach(func(i, element gjson.Result) bool { return !element.IsObject() || yield(int(i.Int()), element) })
		}
	}
}
