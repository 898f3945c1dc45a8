package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// ForgetAfter is how long the fault of a part that is gone stands.
	ForgetAfter = 24 * time.Hour

	maxFaults = 1000

	// certificateNotice is how near its end a certificate must be for that to be bad news.
	certificateNotice = 30 * 24 * time.Hour
)

// Standing is the bad news that a later run has not taken back. It outlasts failed
// polls, blindness and restarts, and never changes: a Record gets a new one.
type Standing struct {
	ResourcesFailed   int   // in the last poll that got that far
	CertificateExpiry int64 // in Unix seconds; 0 unless it is within 30 days

	series  []faultySeries
	samples []probe.Sample // of series
}

// A faultySeries is a sensor_healthy or sensor_component_healthy that was 0 when it was last read.
type faultySeries struct {
	sample     probe.Sample
	collection string // in which the prober finds the part
	since      time.Time
	goneSince  time.Time // when its collection was first read whole without it, or zero
	read       bool      // by the target's last run
}

// A Fault is a broken sensor or part.
type Fault struct {
	probe.Fault
	Since     time.Time
	GoneSince time.Time // when its collection was first read whole without it, or zero
	Read      bool      // by the target's last run
}

// Faulty reports whether there are any Faults.
func (s *Standing) Faulty() bool { return len(s.series) > 0 }

// Faults lists each broken thing once, as probe.FaultsOf does.
func (s *Standing) Faults() (faults []Fault) {
	for _, part := range probe.FaultsOf(s.samples) {
		f := s.series[slices.IndexFunc(s.samples, func(sample probe.Sample) bool { return sample.Part() == part })]
		faults = append(faults, Fault{part, f.since, f.goneSince, f.read})
	}
	return faults
}

func (s *Standing) faultSamples() []probe.Sample {
	if s == nil {
		return nil
	}
	return s.samples
}

func (s *Standing) appendUnread(dst []probe.Sample, current *Outcome) []probe.Sample {
	for _, f := range s.series {
		if current == nil || !f.read {
			dst = append(dst, f.sample)
		}
	}
	add := func(d *probe.Desc, value float64) {
		if value != 0 && (current == nil || !current.Has(d)) {
			dst = append(dst, probe.Sample{Desc: d, Value: value})
		}
	}
	add(probe.ResourcesFailed, float64(s.ResourcesFailed))
	add(probe.CertificateExpiry, float64(s.CertificateExpiry))
	return dst
}

func (s *Standing) empty() bool {
	return len(s.series) == 0 && s.ResourcesFailed == 0 && s.CertificateExpiry == 0
}

// setStanding reports nothing to the store.
func (r *Record) setStanding(s Standing) {
	if s.empty() {
		if r.trouble != nil {
			r.trouble.standing = nil
		}
		return
	}
	s.samples = make([]probe.Sample, len(s.series))
	for i, f := range s.series {
		s.samples[i] = f.sample
	}
	r.troubled().standing = new(s)
}

var nothingStanding Standing

func (r *Record) standing() *Standing { return cmp.Or(r.troubleSoFar().standing, &nothingStanding) }

// takeReadings brings the standing news up to date with a run.
func (r *Record) takeReadings(o *Outcome) {
	old := r.standing()
	next := Standing{ResourcesFailed: old.ResourcesFailed, CertificateExpiry: old.CertificateExpiry}
	if o.Success() || o.Has(probe.ResourcesFailed) {
		next.ResourcesFailed = o.ResourcesFailed()
	}
	switch expiry, seen := o.CertificateExpiry(); {
	case seen && time.Unix(expiry, 0).Sub(o.At) < certificateNotice:
		next.CertificateExpiry = expiry
	case seen || o.Success():
		next.CertificateExpiry = 0
	}
	if next.ResourcesFailed != old.ResourcesFailed || next.CertificateExpiry != old.CertificateExpiry {
		r.changed()
	}
	if old.Faulty() || slices.ContainsFunc(o.Readings(), probe.Sample.IsFault) {
		next.series = r.nextSeries(old, o)
	}
	r.setStanding(next)
}

// nextSeries returns the faults that stand after a run, and moves the others to the past.
func (r *Record) nextSeries(old *Standing, o *Outcome) (next []faultySeries) {
	readings := map[string]float64{}
	for _, s := range o.Readings() {
		if s.IsHealth() {
			readings[seriesKey(s)] = s.Value
		}
	}
	coverage, ends := o.Coverage(), map[probe.Fault]string{}
	for _, f := range old.series {
		key, before := seriesKey(f.sample), f
		value, read := readings[key]
		delete(readings, key)
		if end := f.follow(read, value, coverage, o.At); end != "" {
			ends[f.sample.Part()] = end
		} else {
			next = append(next, f)
		}
		if f.collection != before.collection || f.goneSince != before.goneSince {
			r.changed()
		}
	}
	for _, s := range o.Readings() {
		if !s.IsFault() || len(next) == maxFaults {
			continue
		}
		if _, isNew := readings[seriesKey(s)]; isNew {
			next = append(next, faultySeries{sample: s, collection: coverage.CollectionOf[s.Part()], since: o.At, read: true})
			r.changed()
		}
	}
	r.endFaults(old, ends, o.At)
	return next
}

// How a fault ended, as a Period's Reason.
const (
	mended     = "mended"
	gone       = "gone"
	forgotten  = "forgotten"
	handedOver = "handed over"
)

// follow takes in what a run said of the series. It returns how the fault ended, or is empty while it stands.
func (f *faultySeries) follow(read bool, value float64, coverage probe.Coverage, now time.Time) (end string) {
	f.read = read
	switch {
	case read && value != 0:
		return mended
	case read:
		f.goneSince, f.collection = time.Time{}, cmp.Or(coverage.CollectionOf[f.sample.Part()], f.collection)
	case f.goneSince.IsZero():
		if coverage.ReadWhole(f.collection) {
			f.goneSince = now
		}
	case now.Sub(f.goneSince) >= ForgetAfter:
		return gone
	}
	return ""
}

// endFaults puts the faults that have ended in the past.
func (r *Record) endFaults(old *Standing, ends map[probe.Fault]string, now time.Time) {
	if len(ends) == 0 {
		return
	}
	var periods []Period
	for _, f := range old.Faults() {
		if end := ends[f.Fault]; end != "" {
			periods = append(periods, Period{Kind: HadFault, Start: f.Since, End: now, Reason: end, Why: f.Title()})
		}
	}
	r.past = r.past.with(periods...)
	r.changed()
}

// dropFaults ends the faults that drop chooses, and returns how many series those were.
func (r *Record) dropFaults(end string, now time.Time, drop func(faultySeries) bool) int {
	old := r.standing()
	next, ends := *old, map[probe.Fault]string{}
	next.series = slices.DeleteFunc(slices.Clone(old.series), func(f faultySeries) bool {
		if drop(f) {
			ends[f.sample.Part()] = end
		}
		return drop(f)
	})
	r.endFaults(old, ends, now)
	r.setStanding(next)
	return len(old.series) - len(next.series)
}

// Forget ends the fault of a part that the last run did not read, as when the part has been
// replaced. It reports whether there was such a fault. A reading of the part can bring it back.
func (r *Record) Forget(device, name string, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dropFaults(forgotten, now, func(f faultySeries) bool {
		part := f.sample.Part()
		return !f.read && part.Device == device && part.Name == name
	}) > 0
}

func seriesKey(s probe.Sample) string {
	var key strings.Builder
	key.WriteString(s.Desc.Name)
	for _, label := range s.Labels {
		key.WriteString("\xff" + label.Name + "\xff" + label.Value)
	}
	return key.String()
}
