package probe

import (
	"crypto/tls"
	"errors"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Report is what a probe has found so far. One goroutine has it at a time.
type Report struct {
	Step uint16 // of a dialogue or a walk, from 1; a failure names it

	result            Result
	stalled           time.Duration
	log               recorder
	quote             string
	samples, readings []Sample
	coverage          *Coverage
	columns           *columnSet
}

// Add adds a sample. Those of one Desc must be added together, and labels be sorted by name. Their control characters are spelled out.
func (p *Report) Add(d *Desc, value float64, labels ...Label) {
	p.samples = append(p.samples, Sample{Desc: d, Labels: spellLabels(labels), Value: value})
}

// SetReadings sets the samples that come from sensors.
func (p *Report) SetReadings(readings []Sample) { p.readings = readings }

// SetFailedRegex gives the probe probe_failed_due_to_regex.
func (p *Report) SetFailedRegex(failed bool) { p.setVerdict(hasRegexVerdict, failedRegex, failed) }

// SetFailedBytes gives the probe probe_failed_due_to_bytes.
func (p *Report) SetFailedBytes(failed bool) { p.setVerdict(hasBytesVerdict, failedBytes, failed) }

func (p *Report) setVerdict(has, verdict flags, failed bool) {
	p.result.flags = p.result.flags&^verdict | has
	if failed {
		p.result.flags |= verdict
	}
}

// Note adds a remark to the transcript.
func (p *Report) Note(text string) { record(&p.log, Note, text) }

// Sent adds what was sent to the transcript. Pages show only its first word.
func (p *Report) Sent(text []byte) { record(&p.log, Sent, p.Scrub(text)) }

// Received adds what the target said to the transcript.
func (p *Report) Received(text []byte) { record(&p.log, Received, p.Scrub(text)) }

// Quote keeps the words in which the target explains a failure, as a page may show them.
func (p *Report) Quote(text []byte) {
	var hidden []string
	for kind, line := range Transcript(p.log.lines).raw() {
		if kind == Sent {
			hidden = appendHidden(hidden, setting.Outgoing(line))
		}
	}
	text = p.Scrub(text)
	p.quote = printable(hideEcho(string(text[:min(len(text), maxTranscriptLine)]), hidden))
}

// Hide keeps secrets out of the transcript and the message, also where the target repeats a part of one.
func (p *Report) Hide(secrets ...string) {
	for _, secret := range secrets {
		p.log.secrets = append(p.log.secrets, secretParts(secret)...)
	}
}

// HideLong is Hide for values that may be no secrets at all, of which short ones would blot out ordinary text.
func (p *Report) HideLong(values ...string) {
	for _, value := range values {
		if len(value) >= shortestPart {
			p.Hide(value)
		}
	}
}

// Scrub returns text without what Hide was given.
func (p *Report) Scrub(text []byte) []byte { return p.log.scrub(text) }

func (p *Report) clone() *Report {
	c := *p
	c.log.lines, c.log.secrets, c.samples = slices.Clone(p.log.lines), slices.Clip(p.log.secrets), slices.Clone(p.samples)
	return &c
}

// Seal returns the Result of a probe that ended with err. A transcript that equals last shares its memory.
func (p *Report) Seal(err error, last Transcript) Result {
	r := p.result
	var message string
	if err != nil {
		r.Reason = ReasonOf(err)
		message = printable(string(p.Scrub([]byte(messageFor(err)))))
		p.log.lines = appendLine(p.log.lines, Note, "failed: "+message)
		unverified, ok := errors.AsType[*tls.CertificateVerificationError](err)
		if ok && !p.hasCertificates() {
			p.AddCertificates(unverified.UnverifiedCertificates)
		}
	}
	if r.Reason.OfTarget() {
		r.Step = p.Step
		info := failuresOutsideSteps[r.Reason]
		if r.Step > 0 {
			info = failureInfo(r.Reason, r.Step)
		}
		p.samples = append(p.samples, info)
	}
	r.Transcript = last
	if string(last) != string(p.log.lines) {
		r.Transcript = Transcript(p.log.lines)
	}
	if err != nil || len(p.samples) > 0 || p.readings != nil || p.columns != nil || p.stalled > 0 {
		r.detail = &detail{message: message, quote: p.quote, samples: slices.Clone(p.samples), readings: p.readings, columns: p.columns, stalled: p.stalled}
		r.detail.coverage, r.detail.lackedSecret = p.coverage, r.Reason == Local && has[noSecret](err)
	}
	return r
}
