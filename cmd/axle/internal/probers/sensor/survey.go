package sensor

import (
	"cmp"
	"math"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	maxSources = 4 * MaxReadings
	maxNotes   = 16
)

// Health is what a device says of a sensor or a part. The greater is the worse.
type Health uint8

// The kinds of health.
const (
	Unstated Health = iota
	OK
	Faulty
)

// Source is a device, a sensor or a part, as one place describes it.
type Source struct {
	Address  string  // what identifies it from one poll to the next, as a path
	Name, ID string  // its label is the name, with the id if another has that name
	Device   *Source // nil for a device

	// Place says where it was described. Of two sources with one name and
	// metric, those from one place are two, and those from two places are one.
	Place string

	// List, if not empty, gives it a label that no other source of its device and list has, whatever their metrics.
	List string

	// Unsure says that Name is only a stand-in, for which a name from an earlier poll is preferred.
	Unsure bool

	Health Health // of a sensor

	label  string
	values []value
}

// value is a reading, or the health of a part.
type value struct {
	metric, kind string
	number       float64
	critical     Limits
}

// Limits are the critical thresholds of a reading. NaN stands for none.
type Limits struct{ Lower, Upper float64 }

// NoLimits is for a reading without thresholds.
var NoLimits = Limits{math.NaN(), math.NaN()}

// AddReading keeps the first value of each metric. NaN gives no sample, but holds the series for when there is one.
func (s *Source) AddReading(metric string, number float64, critical Limits) {
	if number < 0 && (metric == FanSpeed || metric == FanRatio) { // some firmware's way to say that it has none
		number = math.NaN()
	}
	if v := s.value(metric, ""); math.IsNaN(v.number) {
		v.number, v.critical = number, critical
	}
}

// AddPart says that the source is a part of some kind, and keeps the worst of its health.
func (s *Source) AddPart(kind string, h Health) {
	if v := s.value(ComponentHealthy, kind); h != Unstated && v.number != 0 {
		v.number = probe.OneIf(h == OK)
	}
}

func (s *Source) deviceLabel() string { return cmp.Or(s.Device, s).label }

func (s *Source) value(metric, kind string) *value {
	for i := range s.values {
		if v := &s.values[i]; v.metric == metric && v.kind == kind {
			return v
		}
	}
	s.values = append(s.values, value{metric, kind, math.NaN(), NoLimits})
	return &s.values[len(s.values)-1]
}

// Survey gathers what one poll finds, and then gives each reading one series.
// It is for one goroutine, and its zero value is empty.
type Survey struct {
	sources   []*Source
	byAddress map[string]*Source
	full      bool

	lost   map[string]bool
	failed int
	notes  []string
}

// Add returns the source at s.Address, which is s unless there was one before.
// A device must be added before what it holds. Those added first have the first pick of names.
func (v *Survey) Add(s Source) *Source {
	if known := v.byAddress[s.Address]; known != nil {
		return known
	}
	if v.full = v.full || len(v.sources) == maxSources; v.full {
		return &s
	}
	if v.byAddress == nil {
		v.byAddress = map[string]*Source{}
	}
	s.Name, s.ID = LabelValue(cmp.Or(s.Name, s.ID)), LabelValue(s.ID)
	v.sources, v.byAddress[s.Address] = append(v.sources, &s), &s
	return &s
}

// Lose counts a resource that could not be read. The sources at and below its address keep their names.
func (v *Survey) Lose(address string, why error) {
	if v.lost == nil {
		v.lost = map[string]bool{}
	}
	v.lost[address] = true
	if v.failed++; len(v.notes) < maxNotes {
		v.notes = append(v.notes, "passed over: "+why.Error())
	}
}

func (v *Survey) isLost(address string) bool {
	for !v.lost[address] {
		last := strings.LastIndexAny(address, `/\#`)
		if last < 0 {
			return false
		}
		address = address[:last]
	}
	return true
}

// Explain adds to the transcript what was passed over.
func (v *Survey) Explain(to *probe.Report) {
	for _, note := range v.notes {
		to.Note(note)
	}
}

// Report hands over the readings, under the labels that memory has for them, and updates memory.
func (v *Survey) Report(to *probe.Report, memory *Memory) error {
	set, err := v.settle(memory)
	if err == nil {
		err = set.Report(to, builtIn)
	}
	if err == nil {
		to.Add(probe.ResourcesFailed, float64(v.failed))
	}
	return err
}

// settle labels the sources, once, and returns their series.
func (v *Survey) settle(memory *Memory) (*Set, error) {
	if v.full {
		return nil, ErrTooMany
	}
	n, set := newNamer(v, memory.load()), new(Set)
	for _, s := range v.sources {
		labels := n.label(s)
		if s.Health != Unstated {
			set.add(Healthy, sensorLabels(s.deviceLabel(), s.label), probe.OneIf(s.Health == OK))
		}
		for i, value := range s.values {
			set.addValue(s.deviceLabel(), labels[i], value)
		}
	}
	memory.store(n.claims())
	return set, nil
}

func (s *Set) addValue(device, label string, v value) {
	if v.metric == ComponentHealthy {
		s.insert(v.metric, probe.Labels("component", label, "device", device, "kind", v.kind), v.number)
		return
	}
	if math.IsNaN(v.number) {
		return
	}
	labels := sensorLabels(device, label)
	s.add(v.metric, labels, v.number)
	if v.critical.Upper == 0 { // how firmware and drivers say that none is set
		v.critical.Upper = math.NaN()
		if v.critical.Lower == 0 {
			return
		}
	}
	s.insert(criticalMetrics[v.metric].lower, labels, v.critical.Lower)
	s.insert(criticalMetrics[v.metric].upper, labels, v.critical.Upper)
}
