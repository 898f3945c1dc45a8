package redfish

import (
	"cmp"
	"iter"
	"net/url"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// node is a resource, or a page of a collection, as reached by one link.
type node struct {
	link
	parent   *node    // the resource that has the link, or the link to its collection
	address  *url.URL // nil if the link leads off the BMC
	index    int      // in its collection; for a page, that of its first member
	page              // once it is read, or if its collection holds it
	unlinked bool     // no link leads to it; its address is the standard's
	again    bool     // it is a part that is due, so its cached answer does not count

	source, device *sensor.Source // once it is surveyed
}

// page is the answer for one address.
type page struct {
	doc      gjson.Result
	expanded bool // it holds its members whole
	err      error
	overdue  error // why an earlier answer stands in for one that was due
}

// pathOf is equal for all spellings of a resource's address.
func pathOf(u *url.URL) string { return strings.TrimSuffix(u.Path, "/") }

func (n *node) key() string { return pathOf(n.address) + "?" + n.address.RawQuery }

func (n *node) isOptional() bool { return n.stage > sensorStage }

// children yields where a walk goes from n, which has been read.
func (n *node) children() iter.Seq[*node] {
	if n.collection {
		return members(n)
	}
	return func(yield func(*node) bool) {
		for _, l := range linksOf[n.kind] {
			l.stage = max(l.stage, n.stage)
			if !n.follows(l) {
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
		for _, kind := range []string{"ThermalSubsystem", "PowerSubsystem"} {
			if n.linksAstray(kind) && !yield(&node{link: one(kind, overviewStage), parent: n, address: n.address.JoinPath(kind), unlinked: true}) {
				return
			}
		}
	}
}

// linksAstray reports whether a chassis's link to a subsystem leads elsewhere than to the address that the standard
// gives it. DMTF's own mock-up of a power shelf has such a link, and the subsystem is at the standard address.
func (n *node) linksAstray(kind string) bool {
	if n.kind != "Chassis" || !inUse(n.doc) {
		return false
	}
	to := linkOf(n.doc.Get(kind))
	return to != "" && !strings.EqualFold(path.Base(to), kind)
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
			index++
			if !yield(member) {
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
func (n *node) follows(l link) bool {
	if l.stage < partStage {
		return inUse(n.doc)
	}
	if newer, ok := supersededBy[l.property]; ok && linkOf(n.doc.Get(newer)) != "" {
		return false
	}
	return !isAbsent(n.doc) // A system that is switched off may call itself Disabled.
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
