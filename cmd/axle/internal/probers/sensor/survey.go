package sensor

import (
	"cmp"
	"iter"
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
	label        string // once the survey is settled
}

// Limits are the critical thresholds of a reading. NaN stands for none.
type Limits struct{ Lower, Upper float64 }

// NoLimits is for a reading without thresholds.
var NoLimits = Limits{math.NaN(), math.NaN()}

// whichAreSet leaves out an upper threshold of 0, and then also a lower one of 0. That is how firmware and drivers say that none is set.
func (l Limits) whichAreSet() Limits {
	if l.Upper != 0 {
		return l
	}
	if l.Lower == 0 {
		return NoLimits
	}
	return Limits{l.Lower, math.NaN()}
}

// AddReading keeps the first value of each metric. NaN gives no sample, but holds the series for when there is one.
func (s *Source) AddReading(metric string, number float64, critical Limits) {
	if number < 0 && (metric == FanSpeed || metric == FanRatio) { // some firmware's way to say that it has none
		number = math.NaN()
	}
	if v := s.value(metric, ""); math.IsNaN(v.number) {
		v.number, v.critical = number, critical.whichAreSet()
	}
}

// AddPart says that the source is a part of some kind, and keeps the worst of its health.
func (s *Source) AddPart(kind string, h Health) {
	if v := s.value(ComponentHealthy, kind); h != Unstated && v.number != 0 {
		v.number = probe.OneIf(h == OK)
	}
}

// JudgeByThresholds sets the health of a sensor that states none, if it has a reading with a critical
// threshold. Energy is not judged, since a healthy device counts past its threshold.
func (s *Source) JudgeByThresholds() {
	for _, v := range s.values {
		lower, upper := v.critical.Lower, v.critical.Upper
		switch {
		case v.metric == Energy || math.IsNaN(v.number) || math.IsNaN(lower) && math.IsNaN(upper) || lower >= upper:
		case v.number < lower || v.number > upper:
			s.Health = Faulty
		default:
			s.Health = max(s.Health, OK)
		}
	}
}

// Healths yields the health of s as a sensor, if it has one, and as each kind of part that it is. The survey must be settled.
func (s *Source) Healths() iter.Seq2[probe.Fault, Health] {
	return func(yield func(probe.Fault, Health) bool) {
		if s.Health != Unstated && !yield(probe.Fault{Device: s.deviceLabel(), Name: s.label}, s.Health) {
			return
		}
		for _, v := range s.values {
			health := Unstated
			switch v.number {
			case 0:
				health = Faulty
			case 1:
				health = OK
			}
			if v.metric == ComponentHealthy && !yield(probe.Fault{Device: s.deviceLabel(), Name: v.label, Kind: v.kind}, health) {
				return
			}
		}
	}
}

func (s *Source) deviceLabel() string { return cmp.Or(s.Device, s).label }

func (s *Source) value(metric, kind string) *value {
	for i := range s.values {
		if v := &s.values[i]; v.metric == metric && v.kind == kind {
			return v
		}
	}
	s.values = append(s.values, value{metric: metric, kind: kind, number: math.NaN(), critical: NoLimits})
	return &s.values[len(s.values)-1]
}

// Survey gathers what one poll finds, and then gives each reading one series.
// It is for one goroutine, and its zero value is empty.
type Survey struct {
	sources   []*Source
	byAddress map[string]*Source
	full      bool
	systems   []system
	series    Set // once it is settled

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
	v.full = v.full || len(v.sources) == maxSources
	if v.full {
		return &s
	}
	if v.byAddress == nil {
		v.byAddress = map[string]*Source{}
	}
	s.Name, s.ID = LabelValue(cmp.Or(s.Name, s.ID)), LabelValue(s.ID)
	v.sources, v.byAddress[s.Address] = append(v.sources, &s), &s
	return &s
}

// SetSummaryKinds names the kinds of part that are unhealthy whenever a part inside them is.
func (v *Survey) SetSummaryKinds(kinds map[string]bool) { v.series.summaryKinds = kinds }

// Lose counts a resource that could not be read. The sources at and below its address keep their names.
func (v *Survey) Lose(address string, why error) {
	if v.lost == nil {
		v.lost = map[string]bool{}
	}
	v.lost[address] = true
	v.failed++
	if len(v.notes) < maxNotes {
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

// Settle gives the sources the labels that memory has for them, and updates memory. No source may be added afterwards.
func (v *Survey) Settle(memory *Memory) error {
	if v.full {
		return ErrTooMany
	}
	n := newNamer(v, memory.load())
	for _, s := range v.sources {
		labels := n.label(s)
		if s.Health != Unstated {
			v.series.add(Healthy, sensorLabels(s.deviceLabel(), s.label), probe.OneIf(s.Health == OK))
		}
		for i := range s.values {
			s.values[i].label = labels[i]
			v.series.addValue(s.deviceLabel(), s.values[i])
		}
	}
	for _, s := range v.systems {
		v.series.insert(SystemInfo, s.labels(), 1)
	}
	memory.store(n.claims())
	return nil
}

// AddGone gives a fault to a part that no source describes any more. The survey must be settled.
func (v *Survey) AddGone(part probe.Fault) {
	v.series.addValue(part.Device, value{metric: ComponentHealthy, kind: part.Kind, label: part.Name})
}

// Report hands over the readings of a settled survey.
func (v *Survey) Report(to *probe.Report) error {
	if err := v.series.Report(to, builtIn); err != nil {
		return err
	}
	to.Add(probe.ResourcesFailed, float64(v.failed))
	return nil
}

func (s *Set) addValue(device string, v value) {
	if v.metric == ComponentHealthy {
		s.insert(v.metric, probe.Labels("component", v.label, "device", device, "kind", v.kind), v.number)
		return
	}
	if math.IsNaN(v.number) {
		return
	}
	labels := sensorLabels(device, v.label)
	s.add(v.metric, labels, v.number)
	s.insert(criticalMetrics[v.metric].lower, labels, v.critical.Lower)
	s.insert(criticalMetrics[v.metric].upper, labels, v.critical.Upper)
}
