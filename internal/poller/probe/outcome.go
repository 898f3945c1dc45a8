package probe

import (
	"crypto/tls"
	"errors"
	"slices"
	"strconv"

	"github.com/axle/axle/internal/poller/probe/sensor"
)

// outcome is what a probe has found so far. One goroutine has it at a time.
type outcome struct {
	result   Result
	log      recorder
	samples  []Sample
	readings []Sample
	err      error // nil if the probe passes
}

func (o *outcome) add(d *Desc, value float64) {
	o.samples = append(o.samples, Sample{Desc: d, Value: value})
}

// addReadings takes the readings of a poll, unless that has failed.
func (o *outcome) addReadings(set *sensor.Set, descs map[string]*Desc) {
	if o.err != nil {
		return
	}
	var readings []sensor.Reading
	if readings, o.err = set.Readings(); o.err != nil {
		return
	}
	o.log.note("readings: " + strconv.Itoa(len(readings)))
	o.readings = make([]Sample, len(readings))
	for i, r := range readings {
		o.readings[i] = Sample{Desc: descs[r.Metric], Labels: r.Labels, Value: r.Value}
	}
}

// seal turns the outcome into a Result. A transcript that equals the last one shares its memory.
func (o *outcome) seal(last Transcript) Result {
	r := o.result
	var message string
	if o.err != nil {
		r.Reason = reasonFor(o.err)
		message = printable(string(o.log.scrub([]byte(messageFor(o.err)))))
		o.log.lines = appendLine(o.log.lines, Note, "failed: "+message)
		unverified, ok := errors.AsType[*tls.CertificateVerificationError](o.err)
		if ok && !slices.ContainsFunc(o.samples, func(s Sample) bool { return s.Desc == descCertExpiry }) {
			o.addCertificates(unverified.UnverifiedCertificates)
		}
	}
	if r.Reason.OfTarget() {
		o.samples = append(o.samples, failureInfo(r.Reason, r.Step))
	} else {
		r.Step = 0
	}
	if r.Transcript = last; string(last) != string(o.log.lines) {
		r.Transcript = Transcript(o.log.lines)
	}
	if o.err != nil || o.samples != nil || o.readings != nil {
		r.detail = &detail{message: message, samples: o.samples, readings: o.readings}
	}
	return r
}
