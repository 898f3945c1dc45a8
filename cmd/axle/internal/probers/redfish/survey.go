package redfish

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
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
			for child := range w.children(n) {
				if links++; links > 2*maxResources { // enough to show that the limit was met
					break
				} else if child.stage > now {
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
	if n.page, asked = w.pages[n.key()]; !asked {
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
	var quoting []*node
	var lost error
	found := false
	for n := range w.inOrder(partStage) {
		if n.err != nil {
			if v.lose(n); !n.isOptional() {
				lost = cmp.Or(lost, n.err)
			}
		} else if v.add(n); !n.collection {
			quotes := excerptsIn[n.kind] != nil || n.kind == "LeakDetection"
			if found = found || quotes || n.stage == sensorStage; quotes {
				quoting = append(quoting, n)
			}
		}
	}
	for _, n := range quoting { // last, when what they cite is known
		v.addExcerpts(n)
	}
	if found {
		return nil
	}
	return lost
}

// lose counts a resource that could not be read. An error of the network is given the path, in place of a URL that may hold a user name.
func (w *Walk) lose(n *node) {
	switch {
	case n.address == nil:
		w.Survey.Lose("", n.err)
	case statusOf(n.err) != nil || errors.Is(n.err, sensor.ErrNotJSON):
		w.Survey.Lose(pathOf(n.address), n.err)
	default:
		w.Survey.Lose(pathOf(n.address), probe.During(n.address.Path, n.err))
	}
}

func (v *surveyor) add(n *node) {
	if n.collection && !n.doc.Get("DetectorState").Exists() { // some firmware gives a lone detector for the collection
		return
	}
	id := cmp.Or(n.doc.Get("Id").String(), path.Base(n.address.Path))
	if n.device = n.parent.device; isDevice[n.kind] {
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
	}
	n.source = v.addPart(n, pathOf(n.address), n.kind, n.parent.kind+"."+n.property, n.doc, id)
	for _, e := range partsIn[n.kind] {
		for i, fields := range elements(n.doc.Get(e.property)) {
			if id := e.idOf(fields, i); fields.Get("Status").Exists() {
				v.addPart(n, v.addressIn(n, e.property, id), e.kind, n.kind+"#"+e.property, fields, id)
			}
		}
	}
}

// idOf returns the id of an embedded part, which is also its name if it has none.
func (e embedded) idOf(fields gjson.Result, index int) string {
	id := cmp.Or(text(fields, "MemberId", "Id"), strconv.Itoa(index))
	switch {
	case text(fields, "Name", "GroupName") != "":
		return id
	case strings.HasSuffix(e.property, "Summary"):
		return e.property
	}
	return e.property + " " + id
}

func (v *surveyor) addPart(in *node, address, kind, place string, fields gjson.Result, id string) *sensor.Source {
	name := text(fields, "Name", "GroupName")
	if in.stage == partStage && name != "" && !strings.Contains(name, id) {
		name += " (" + id + ")" // vendors give all their drives, or all their modules, one name
	}
	s := v.Survey.Add(sensor.Source{Address: address, Name: name, ID: id, Device: in.device, Place: place})
	if !isAbsent(fields) {
		s.AddPart(kind, healthOf(fields))
	}
	return s
}

// addressIn makes up an address for an element of an array, since firmware leaves out or repeats its own.
func (v *surveyor) addressIn(n *node, property, id string) string {
	address := pathOf(n.address) + "#" + property + "/" + sensor.LabelValue(id)
	v.repeats[address]++
	return address + "#" + strconv.Itoa(v.repeats[address])
}
