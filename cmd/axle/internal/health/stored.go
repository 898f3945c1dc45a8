package health

import (
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// This file gives a record's stored form. Every later release must read it, so fields are only ever added, at the end.

// A stamp begins a stored form, and says how old it is.
type stamp struct {
	closed  time.Time     // zero while the record is open, when the heartbeats vouch for it
	silence time.Duration // -1 if no result is owed
	clock   time.Duration // a Heartbeat's, when an open record was encoded
	timing  string        // of the check, if the silence is its heartbeat's; not stored
}

func (s stamp) encode(e encoder) encoder {
	if s.silence < 0 {
		s.silence = -time.Millisecond
	}
	return e.time(s.closed).duration(s.silence).duration(s.clock)
}

func (d *decoder) stamp() stamp {
	return stamp{closed: d.time(), silence: d.duration(), clock: d.duration()}
}

func closedAt(stored string) int64 { return (&decoder{text: stored}).number() }

// asOf returns the stamp that a record of a check would have if it had been closed at the last heartbeat.
func (s stamp) asOf(last *Heartbeat, check string, overdue bool) stamp {
	switch own, known := last.Checks[check]; {
	case !s.closed.IsZero():
		return s
	case overdue:
		return stamp{closed: last.Watched, silence: s.silence + max(last.Clock-s.clock, 0)}
	case known:
		return stamp{closed: last.Watched, silence: own.Silence, timing: own.Timing}
	default:
		return stamp{closed: last.Watched, silence: -1}
	}
}

// The flags of a stored form, beside its health.
const (
	healthMask  = 3
	overdueFlag = 4
	troubleFlag = 8
)

func (r *Record) encode(e encoder, s stamp) encoder {
	flags, t := int64(r.health), r.troubleSoFar()
	if r.overdue {
		flags |= overdueFlag
	}
	if r.health == Down || t.blind != nil || t.standing != nil {
		flags |= troubleFlag
	}
	e = s.encode(e).number(flags).number(r.since).string(string(r.past))
	if flags&troubleFlag == 0 {
		return e
	}
	var blind blindness
	if t.blind != nil {
		blind = *t.blind
	}
	e = e.string(t.reason.String()).string(shorten(t.why)).string(string(blind.cause)).time(blind.since)
	return r.standing().encode(e)
}

func (s *Standing) encode(e encoder) encoder {
	e = e.number(int64(s.ResourcesFailed)).number(s.CertificateExpiry).number(int64(len(s.series)))
	for _, f := range s.series {
		e = e.string(storedMetric(f.sample.Desc)).string(f.collection).time(f.since).time(f.goneSince).number(int64(len(f.sample.Labels)))
		for _, label := range f.sample.Labels {
			e = e.string(label.Name).string(label.Value)
		}
	}
	return e
}

// storedMetric names the metric of a fault. A summary shares its metric's name with other parts.
func storedMetric(d *probe.Desc) string {
	if d == probe.SummaryHealthy {
		return "summary"
	}
	return d.Name
}

// decode fills a new record. A stored form that makes no sense leaves it unknown.
func (r *Record) decode(stored string) stamp {
	d := decoder{text: stored}
	s, flags, since, past := d.stamp(), d.number(), d.number(), past(strings.Clone(d.string()))
	health, troubled := Health(flags&healthMask), flags&troubleFlag != 0
	if troubled {
		d.text = strings.Clone(d.text) // The record must not hold on to all that was read with it.
		r.decodeTrouble(&d)
	}
	if d.failed || health > Down || health == Down && !troubled {
		r.trouble = nil
		return stamp{silence: -1}
	}
	r.health, r.overdue, r.since, r.past = health, flags&overdueFlag != 0, since, past
	return s
}

func (r *Record) decodeTrouble(d *decoder) {
	r.trouble = &trouble{reason: probe.ReasonNamed(d.string()), why: d.string()}
	if blind := (blindness{Cause(d.string()), d.time()}); blind.cause != "" {
		r.trouble.blind = new(blind)
	}
	s := Standing{ResourcesFailed: int(d.number()), CertificateExpiry: d.number()}
	for range min(d.count(), maxFaults) {
		f := faultySeries{sample: probe.Sample{Desc: probe.SensorHealthy}}
		switch d.string() {
		case storedMetric(probe.ComponentHealthy):
			f.sample.Desc = probe.ComponentHealthy
		case storedMetric(probe.SummaryHealthy):
			f.sample.Desc = probe.SummaryHealthy
		}
		f.collection, f.since, f.goneSince = d.string(), d.time(), d.time()
		for range d.count() {
			f.sample.Labels = append(f.sample.Labels, probe.Label{Name: d.string(), Value: d.string()})
		}
		s.series = append(s.series, f)
	}
	r.setStanding(s)
}

// closeStored returns the stored form of a record that was open at the last heartbeat, as closed then.
func closeStored(stored string, last *Heartbeat, check string) string {
	d := decoder{text: stored}
	s, rest := d.stamp(), d.text
	return string(s.asOf(last, check, d.number()&overdueFlag != 0).encode(nil)) + rest
}
