package redfish

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
)

// inOrder yields each node up to a stage once, with its answer: stage by stage, and in the order of the links.
func (w *Walk) inOrder(last stage) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		var later [stageCount][]*node
		seen, links := map[string]bool{}, 0
		var visit func(n *node, now stage) bool
		descend := func(n *node, now stage) bool {
			for child := range n.children() {
				links++
				if links > 2*maxResources { // enough to show that the limit was met
					break
				}
				if child.stage > now {
					later[child.stage] = append(later[child.stage], child)
				} else if !visit(child, now) {
					return false
				}
			}
			return true
		}
		visit = func(n *node, now stage) bool {
			return !w.fill(n, seen) || yield(n) && (n.err != nil || descend(n, now))
		}
		more := descend(&w.root, chassisStage)
		for s := range last + 1 {
			for _, n := range later[s] {
				more = more && visit(n, s)
			}
		}
	}
}

// fill gives n its answer, unless its address was seen before.
func (w *Walk) fill(n *node, seen map[string]bool) bool {
	if n.address == nil {
		n.err = fmt.Errorf("%w: a link in %s leads off this host", ErrNotRedfish, n.parent.address.Path)
		return true
	}
	if seen[n.key()] {
		return false
	}
	seen[n.key()] = true
	var asked bool
	n.page, asked = w.pages[n.key()]
	if !asked {
		n.err = errTooManyLinks
	}
	return true
}

// surveyor turns the resources of a walk into sources.
type surveyor struct {
	*Walk
	sensors     map[string]*knownSensor         // by each address under which one may be cited
	consumption map[*sensor.Source]*knownSensor // the first PowerControl of each chassis
	repeats     map[string]int
}

// survey returns the first error among Thermal, Power and Sensors if nothing else holds readings.
func (w *Walk) survey() error {
	v := &surveyor{w, map[string]*knownSensor{}, map[*sensor.Source]*knownSensor{}, map[string]int{}}
	w.power = w.readPower()
	w.Survey.SetSummaryKinds(isSummary)
	var quoting []*node
	var lost error
	found := false
	for n := range w.inOrder(partStage) {
		if n.unlinked && hasStatus(n.err, http.StatusNotFound) {
			continue
		}
		if n.err != nil {
			w.lose(n, n.err)
			if !n.isOptional() {
				lost = cmp.Or(lost, n.err)
			}
			continue
		}
		if n.overdue != nil {
			w.lose(n, n.overdue)
		}
		v.add(n)
		w.read = append(w.read, n)
		quotes := !n.collection && (excerptsIn[n.kind] != nil || n.kind == "LeakDetection")
		if quotes {
			quoting = append(quoting, n)
		}
		found = found || quotes || !n.collection && n.stage == sensorStage
	}
	for _, n := range quoting { // last, when what they cite is known
		v.addExcerpts(n)
	}
	switch {
	case found:
		return nil
	case len(w.origins) == 0 && lost == nil:
		return errNoChassis // and no system or manager either
	}
	return lost
}

// lose counts a resource that could not be read. An error of the network is given the path, in place of a URL that may hold a user name.
func (w *Walk) lose(n *node, why error) {
	w.unread = append(w.unread, n.trail())
	switch {
	case n.address == nil:
		w.Survey.Lose("", why)
	case statusOf(why) != nil || isGarbled(why):
		w.Survey.Lose(pathOf(n.address), why)
	default:
		w.Survey.Lose(pathOf(n.address), probe.During(n.address.Path, why))
	}
}

func (v *surveyor) add(n *node) {
	if n.collection && !n.doc.Get("DetectorState").Exists() { // some firmware gives a lone detector for the collection
		return
	}
	id := cmp.Or(n.doc.Get("Id").String(), path.Base(n.address.Path))
	n.device = n.parent.device
	if isDevice[n.kind] {
		n.device = v.Survey.Add(sensor.Source{Address: pathOf(n.address) + "#", Name: id})
	}
	switch n.kind {
	case "Sensor":
		v.addSensor(n)
		return
	case "PowerSupplyMetrics", "BatteryMetrics":
		n.source = n.parent.source
		n.source.AddPart(n.parent.kind, healthOf(n.doc))
		return
	case "Thermal", "Power":
		v.addLists(n)
	case "ComputerSystem":
		v.Survey.AddSystem(n.device, systemInfo(n.doc))
	}
	n.source = v.addPart(n, n.parent.source, embedded{"", n.kind}, n.doc, id)
	for _, e := range partsIn[n.kind] {
		for id, fields := range e.in(n.doc) {
			if fields.Get("Status").Exists() {
				v.addPart(n, n.source, e, fields, id)
			}
		}
	}
}

// in yields the parts that a resource holds in e, each with its id, which is also its name if it has none.
func (e embedded) in(doc gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		held, title := doc.Get(e.property), strings.TrimPrefix(e.property, "Oem.Hpe.")
		if e.property == hpeSummaries {
			held.ForEach(func(key, fields gjson.Result) bool { return yield(key.String(), fields) })
			return
		}
		for i, fields := range elements(held) {
			id := cmp.Or(text(fields, "MemberId", "Id"), strconv.Itoa(i))
			switch {
			case text(fields, "Name", "GroupName") != "":
			case strings.HasSuffix(title, "Summary") || held.IsObject() && isNamedAfterParent[e.kind]:
				id = title
			default:
				id = title + " " + id
			}
			if !yield(id, fields) {
				return
			}
		}
	}
}

// addPart adds the resource n, or if e has a property, a part that n holds there. The part belongs to owner.
func (v *surveyor) addPart(n *node, owner *sensor.Source, e embedded, fields gjson.Result, id string) *sensor.Source {
	source := sensor.Source{Address: pathOf(n.address), ID: id, Device: n.device, Place: n.parent.kind + "." + n.property}
	if e.property != "" {
		source.Address, source.Place = v.addressIn(n, e.property, id), n.kind+"#"+e.property
	}
	source.Name = text(fields, "Name", "GroupName")
	if n.stage == partStage { // Vendors give all their drives, or all their modules, one name.
		source.Name = withDetail(source.Name, cmp.Or(locationOf(fields), id))
	} else if !isDevice[e.kind] {
		source.Name = locatedName(source.Name, fields)
	}
	if isNamedAfterParent[e.kind] && owner != nil {
		source.Name = owner.Name + ": " + source.Name
	}

	s := v.Survey.Add(source)
	v.note(s, n, e.property, locationOf(fields))
	addHealth(s, e.kind, fields)
	if e.kind == "Drive" {
		s.AddReading(sensor.LifeLeft, lifeLeft(fields), sensor.NoLimits)
	}
	return s
}

// addressIn makes up an address for an element of an array, since firmware leaves out or repeats its own.
func (v *surveyor) addressIn(n *node, property, id string) string {
	address := pathOf(n.address) + "#" + property + "/" + sensor.LabelValue(id)
	v.repeats[address]++
	return address + "#" + strconv.Itoa(v.repeats[address])
}
