package redfish

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

// spelling is a way to write a unit, and how many of it make one of the metric's.
type spelling struct {
	units string
	per   float64
}

// quantity is what a random sensor may measure.
type quantity struct {
	metric    string
	spellings []spelling
	resource  string // Thermal or Power, if either has a list for it
	list      string
	property  string
}

var randomQuantities = []quantity{
	{"temperature_celsius", []spelling{{"Cel", 1}, {"C", 1}, {"degrees C", 1}}, "Thermal", "Temperatures", "ReadingCelsius"},
	{"fan_rpm", []spelling{{"RPM", 1}, {"{rev}/min", 1}}, "Thermal", "Fans", "Reading"},
	{"voltage_volts", []spelling{{"V", 1}, {"Volts", 1}, {"mV", 1000}}, "Power", "Voltages", "ReadingVolts"},
	{"power_watts", []spelling{{"W", 1}, {"Watts", 1}, {"kW", 0.001}}, "Power", "PowerSupplies", "PowerOutputWatts"},
	{metric: "pressure_pascals", spellings: []spelling{{"Pa", 1}, {"kPa", 0.001}}},
}

// fact is a reading or a part's health, with the resources that tell it.
type fact struct {
	metric, kind string
	value        float64 // of a reading; no two are equal
	faulty       bool
	toldBy       []string
	healthBy     []string
	uncited      bool // an excerpt gives it without naming its sensor
}

// randomServer is a service and what is true of it.
type randomServer struct {
	*rapid.T
	tree      fakebmc.Tree
	facts     []*fact
	addresses int
}

func (s *randomServer) chance(one int) bool { return rapid.IntRange(1, one).Draw(s.T, "chance") == one }

func pick[T any](s *randomServer, from ...T) T { return rapid.SampledFrom(from).Draw(s.T, "pick") }

func (s *randomServer) member(parent, collection string, fields object) string {
	s.addresses++
	return s.tree.AddMember(parent, collection, fmt.Sprint("m", s.addresses), fields)
}

func (s *randomServer) child(parent, name string) string {
	if s.tree[parent+"/"+name] == nil {
		s.tree.Add(parent, name, object{})
	}
	return parent + "/" + name
}

func drawServer(t *rapid.T) *randomServer {
	s := &randomServer{T: t, tree: fakebmc.NewTree()}
	s.tree.OfferExpand()
	for range pick(s, 1, 2) {
		chassis := s.addPart("Chassis", func(fields object) string { return s.member(root, "Chassis", fields) })
		layout := pick(s, "old", "new", "both")
		for _, q := range randomQuantities {
			for _, name := range []string{"Alpha", "Beta", "Alpha (1)"} {
				s.addNamesakes(chassis, q, name, layout != "new", layout != "old")
			}
		}
		if layout != "old" {
			thermal := s.child(chassis, "ThermalSubsystem")
			s.addParts("Pump", thermal, "Pumps")
			s.addParts("LeakDetector", s.child(thermal, "LeakDetection"), "LeakDetectors")
			s.addParts("Battery", s.child(chassis, "PowerSubsystem"), "Batteries")
		}
	}
	s.addParts("Manager", root, "Managers")
	for _, system := range s.addParts("ComputerSystem", root, "Systems") {
		s.addParts("Memory", system, "Memory")
		s.addParts("Processor", system, "Processors")
		for _, storage := range s.addParts("Storage", system, "Storage") {
			for i := range pick(s, 0, 1, 2) {
				s.addPart("Drive", func(fields object) string { return s.tree.AddDrive(storage, fmt.Sprint(i), fields) })
			}
		}
	}
	return s
}

func (s *randomServer) addParts(kind, parent, collection string) (paths []string) {
	for range pick(s, 0, 1, 2) {
		paths = append(paths, s.addPart(kind, func(fields object) string { return s.member(parent, collection, fields) }))
	}
	return paths
}

func (s *randomServer) addPart(kind string, put func(object) string) string {
	f := &fact{kind: kind, faulty: s.chance(4)}
	fields := object{"Id": pick(s, "1", "2"), "Name": pick(s, "Part", "Other", ""), "Status": fakebmc.Status("OK")}
	if f.faulty {
		maps.Copy(fields, pick(s, object{"Status": fakebmc.Status("Warning")}, object{"FailurePredicted": true},
			object{"Status": object{"Health": "OK", "HealthRollup": "Critical"}}))
	}
	f.toldBy, s.facts = []string{put(fields)}, append(s.facts, f)
	return f.toldBy[0]
}

// addNamesakes adds sensors of one name. Each place has all of them or none, since nothing else could tell them apart.
func (s *randomServer) addNamesakes(chassis string, q quantity, name string, old, recent bool) {
	count := pick(s, 0, 0, 1, 2, 3)
	inList, inSensors := old && q.list != "" && !s.chance(4), s.chance(2)
	quoted, cited := recent && q.list != "Voltages" && q.list != "" && !s.chance(4), s.chance(2)
	for range count {
		f := &fact{metric: q.metric, value: float64(1000 + len(s.facts)), faulty: s.chance(4), uncited: quoted && !cited && count > 1}
		s.facts = append(s.facts, f)
		status := fakebmc.Status(map[bool]string{false: "OK", true: "Critical"}[f.faulty])
		source := fmt.Sprint(chassis, "/Sensors/unlisted", f.value)
		if inList {
			at := s.child(chassis, q.resource)
			s.tree.Append(at, q.list, object{"Name": name, "MemberId": pick(s, "0", "1"), q.property: f.value, "Status": status})
			f.healthBy = append(f.healthBy, at)
		}
		if inSensors {
			u := pick(s, q.spellings...)
			source = s.member(chassis, "Sensors", object{"Name": name, "Id": pick(s, "0", "1"), "Reading": f.value * u.per, "ReadingUnits": u.units, "Status": status})
			f.healthBy = append(f.healthBy, source)
		}
		f.toldBy = slices.Clone(f.healthBy)
		if !cited {
			source = ""
		}
		if quoted {
			f.toldBy = append(f.toldBy, s.quote(chassis, q, name, source, f.value))
		}
	}
	if s.chance(6) {
		s.member(chassis, "Sensors", pick(s, object{"Name": "State", "Reading": 0, "ReadingUnits": "", "ReadingType": "Power"},
			object{"Name": "Empty", "Reading": 0, "ReadingUnits": "V", "Status": object{"State": "Absent"}}))
	}
}

func (s *randomServer) quote(chassis string, q quantity, name, source string, value float64) (at string) {
	switch q.list {
	case "Fans":
		speed := object{"SpeedRPM": value, "DataSourceUri": source}
		return s.member(s.child(chassis, "ThermalSubsystem"), "Fans", object{"Name": name, "Id": pick(s, "0", "1"), "SpeedPercent": speed})
	case "PowerSupplies":
		supply := s.member(s.child(chassis, "PowerSubsystem"), "PowerSupplies", object{"Name": name, "Id": pick(s, "0", "1")})
		return s.tree.Add(supply, "Metrics", object{"OutputPowerWatts": object{"Reading": value, "DataSourceUri": source}})
	}
	at = s.child(s.child(chassis, "ThermalSubsystem"), "ThermalMetrics")
	s.tree.Append(at, "TemperatureReadingsCelsius", object{"DeviceName": name, "Reading": value, "DataSourceUri": source})
	return at
}

// outage is a set of resources that fail.
type outage []string

func (o outage) hides(path string) bool {
	return slices.ContainsFunc(o, func(failed string) bool { return strings.HasPrefix(path+"/", failed+"/") })
}

func (o outage) leaves(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return !o.hides(path) })
}

// check compares a poll with the facts that the outage leaves, and returns the series of each reading.
// Without an earlier poll to go by, nothing says which of two namesakes is missing from a place.
func (s *randomServer) check(got map[string]float64, failed outage, remembered bool) map[*fact]string {
	seriesOf, parts, left := map[*fact]string{}, map[string]int{}, maps.Clone(got)
	for _, f := range s.facts {
		if f.kind != "" {
			if failed.leaves(f.toldBy) {
				parts[fmt.Sprint(f.kind, f.faulty)]++
			}
			continue
		}
		var found []string
		for name, value := range only(got, "sensor_"+f.metric+"{") {
			if math.Abs(value-f.value) < 1e-6 {
				found, seriesOf[f] = append(found, name), name
				delete(left, name)
			}
		}
		if told := failed.leaves(f.toldBy); (told && len(found) != 1 && (remembered || !f.uncited)) || !told && found != nil {
			s.Fatalf("%+v is in %v, of %v", f, found, got)
		}
		health := strings.Replace(seriesOf[f], f.metric, "healthy", 1)
		if _, shown := faultsIn(got)[health]; f.faulty && failed.leaves(f.healthBy) && (remembered && !shown || len(only(faultsIn(got), "sensor_healthy")) == 0) {
			s.Fatalf("the fault of %+v is not in %s, of %v", f, health, got)
		}
	}
	s.checkRest(left, parts)
	return seriesOf
}

func (s *randomServer) checkRest(left map[string]float64, parts map[string]int) {
	anyFault := slices.ContainsFunc(s.facts, func(f *fact) bool { return f.kind == "" && f.faulty })
	for name, value := range left {
		_, kind, isPart := strings.Cut(strings.TrimSuffix(name, "}"), ",kind=")
		switch {
		case isPart && kind != "Fan" && kind != "PowerSupply":
			parts[fmt.Sprint(kind, value == 0)]--
		case strings.HasPrefix(name, "sensor_system_info{"):
		case !strings.Contains(name, "_healthy{") || value == 0 && !anyFault:
			s.Fatalf("%s = %v is invented", name, value)
		}
	}
	for part, missing := range parts {
		if missing != 0 {
			s.Fatalf("%d of kind and fault %s are missing from %v", missing, part, left)
		}
	}
}

func TestRandomServersGiveEachReadingOnceAndEveryFault(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		s := drawServer(rt)
		resources := s.tree.Resources()
		start := func(refuseExpand bool) *rig {
			r := newRig(t, fakebmc.Options{Resources: resources, RefuseExpand: refuseExpand})
			r.session.settings.Components = allComponents
			return r
		}
		warm, cold := start(true), start(true)
		whole := probetest.Readings(t, warm.poll())
		before := s.check(whole, nil, true)
		if expanded := probetest.Readings(t, start(false).poll()); !maps.Equal(whole, expanded) {
			rt.Fatalf("without $expand %v\nwith it %v", whole, expanded)
		}

		failed := outage(rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(resources))), 1, 6).Draw(rt, "failing"))
		failed = slices.DeleteFunc(failed, func(path string) bool { return path == root || path == root+"/Chassis" })
		for _, path := range failed {
			handler := answer(pick(s, http.StatusInternalServerError, http.StatusNotFound, http.StatusForbidden, http.StatusOK))
			warm.on(path, handler)
			cold.on(path, handler)
		}
		partial := warm.poll()
		if !partial.Success() {
			if slices.ContainsFunc(s.facts, func(f *fact) bool { return f.kind == "" && failed.leaves(f.toldBy) }) {
				rt.Fatalf("the poll failed with readings to give: %s", partial.Message())
			}
			return
		}
		if lost := probetest.Series(t, partial)["probe_resources_failed"]; (lost > 0) != (len(failed) > 0) || int(lost) > len(failed) {
			rt.Fatalf("%v resources failed, of %v", lost, failed)
		}
		for f, series := range s.check(probetest.Readings(t, partial), failed, true) {
			if series != before[f] {
				rt.Fatalf("%+v moved from %s to %s", f, before[f], series)
			}
		}
		s.check(probetest.Readings(t, cold.poll()), failed, false)
		clear(warm.handlers)
		if again := probetest.Readings(t, warm.poll()); !maps.Equal(whole, again) {
			rt.Fatalf("before the outage %v\nafter it %v", whole, again)
		}
	})
}
