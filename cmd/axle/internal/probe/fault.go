package probe

import (
	"cmp"
)

// A Fault is a sensor or a part that its device reports as not healthy.
type Fault struct {
	Device, Name string
	Kind         string // of a part, such as Drive; empty for a sensor
}

// Title names the sensor or part for people.
func (f Fault) Title() string { return cmp.Or(f.Name, f.Device, "a sensor") }

// The metrics whose bad news stands until a later run takes it back.
var (
	SensorHealthy    = gauge("sensor_healthy", "1 if the device reports a sensor as healthy, 0 for a warning, alarm or fault.")
	ComponentHealthy = gauge("sensor_component_healthy", "1 if the device reports a part as healthy, 0 for a fault in or below it, or a predicted failure.")
	ResourcesFailed  = gauge("probe_resources_failed", "Resources or files that the poll could not read, so that its readings are partial.")

	CertificateExpiry = descCertExpiry
)

// SummaryHealthy is ComponentHealthy for a part that is unhealthy whenever a part inside it is, such as a chassis.
var SummaryHealthy = new(*ComponentHealthy)

// IsHealth reports whether s says of a sensor or a part that it is healthy (1) or not (0).
func (s Sample) IsHealth() bool {
	return s.Desc.Name == SensorHealthy.Name || s.Desc.Name == ComponentHealthy.Name
}

// IsFault reports whether s says that a sensor or a part is not healthy.
func (s Sample) IsFault() bool { return s.Value == 0 && s.IsHealth() }

// Part returns the sensor or part whose health s gives.
func (s Sample) Part() Fault {
	return Fault{Device: s.Label("device"), Name: s.Label("sensor") + s.Label("component"), Kind: s.Label("kind")}
}

// Label returns the value of a label, or is empty.
func (s Sample) Label(name string) string {
	for _, label := range s.Labels {
		if label.Name == name {
			return label.Value
		}
	}
	return ""
}

// FaultsOf lists each broken thing once. A chassis or the like is listed only when
// nothing inside it explains its state. It does not allocate when all is well.
func FaultsOf(samples []Sample) []Fault {
	var parts, summaries []Fault
	var seen map[Fault]bool
	for _, s := range samples {
		if !s.IsFault() {
			continue
		}
		f := s.Part()
		if seen == nil {
			seen = map[Fault]bool{}
		}
		switch place := (Fault{Device: f.Device, Name: f.Name}); {
		case s.Desc == SummaryHealthy:
			summaries = append(summaries, f)
		case !seen[place] || f.Name == "": // a fan can be both a sensor and a part
			seen[place], parts = true, append(parts, f)
		}
	}
	if len(parts) == 0 {
		return summaries
	}
	return parts
}

// Faults returns the FaultsOf the readings.
func (r *Result) Faults() []Fault { return FaultsOf(r.Readings()) }

// ResourcesFailed returns how many of a device's resources or files could not be read.
func (r *Result) ResourcesFailed() int {
	n, _ := r.value(ResourcesFailed.Name)
	return int(n)
}

// CertificateExpiry returns the Unix time at which the first of the peer's certificates expires.
func (r *Result) CertificateExpiry() (unix int64, ok bool) {
	seconds, ok := r.value(descCertExpiry.Name)
	return int64(seconds), ok
}

// Has reports whether the prober added a sample of the metric, other than as a reading.
func (r *Result) Has(d *Desc) bool {
	_, found := r.value(d.Name)
	return found
}

// value finds one of the prober's own samples.
func (r *Result) value(metric string) (float64, bool) {
	if r.detail != nil {
		for _, s := range r.detail.samples {
			if s.Desc.Name == metric {
				return s.Value, true
			}
		}
	}
	return 0, false
}
