package probe

import "time"

// Result is the outcome of one probe. It is a small value that never changes,
// so any goroutine may copy and read it.
type Result struct {
	Duration   time.Duration
	Transcript Transcript
	Reason     Reason
	flags      flags
	Step       uint16 // the step of a dialogue or a Redfish walk that failed, from 1; 0 outside any step

	// What a plain dialogue reports is held here, so that it allocates nothing.
	addressHash     uint32
	timeout, lookup time.Duration

	detail *detail
}

type flags uint8

const (
	lookedUp flags = 1 << iota
	usedIPv4
	usedIPv6
	hasRegexVerdict
	hasBytesVerdict
	failedRegex
	failedBytes
)

// detail is what only some probes have.
type detail struct {
	message, quote    string
	samples, readings []Sample
	columns           *columnSet
	coverage          *Coverage
	stalled           time.Duration
	lackedSecret      bool
}

// Success reports whether the probe passed.
func (r *Result) Success() bool { return r.Reason == None }

// Message says in one line what went wrong, or is empty. It holds no secret
// and no control character, but it may quote the target.
func (r *Result) Message() string {
	if r.detail != nil && r.detail.message != "" {
		return r.detail.message
	}
	return r.Reason.String()
}

// Why is Message, after the target's own explanation if it gave one.
func (r *Result) Why() string {
	if r.detail != nil && r.detail.quote != "" {
		return r.detail.quote + " (" + r.Message() + ")"
	}
	return r.Message()
}

// Stalled returns the most that axle's own stalls can have added to the probe's durations.
func (r *Result) Stalled() time.Duration {
	if r.detail == nil {
		return 0
	}
	return r.detail.stalled
}

// Skipped returns the result of a probe that the poller could not make.
func Skipped(why string) Result { return Result{Reason: Local, detail: &detail{message: why}} }

// LackedSecret reports whether the probe was skipped because of an error from NoSecret.
func (r *Result) LackedSecret() bool { return r.detail != nil && r.detail.lackedSecret }

// Readings returns the sensor samples alone. The caller must not change them.
func (r *Result) Readings() []Sample {
	if r.detail == nil {
		return nil
	}
	return r.detail.readings
}

// AppendSamples appends every sample of the probe: probe_success,
// probe_duration_seconds, probe_failure_info, the prober's own and the sensors'.
// Samples of one Desc are adjacent, and no two have the same labels. It does
// not allocate when dst has room. A Result whose reason is not the target's
// has no probe_success.
func (r *Result) AppendSamples(dst []Sample) []Sample {
	return appendColumns(r.AppendSingleSamples(dst), r.Columns())
}

// AppendSingleSamples is AppendSamples without the samples of Columns.
func (r *Result) AppendSingleSamples(dst []Sample) []Sample {
	add := func(d *Desc, value float64) { dst = append(dst, Sample{Desc: d, Value: value}) }
	if r.Success() || r.Reason.OfTarget() {
		add(descSuccess, OneIf(r.Success()))
	}
	add(descDuration, r.Duration.Seconds())
	if r.timeout > 0 {
		add(descTimeout, r.timeout.Seconds())
	}
	if r.Reason.OfTarget() && r.detail == nil {
		dst = append(dst, failuresOutsideSteps[r.Reason])
	}
	if r.flags&lookedUp != 0 {
		add(descLookup, r.lookup.Seconds())
		add(descProtocol, 4*r.flag(usedIPv4)+6*r.flag(usedIPv6))
		add(descAddressHash, float64(r.addressHash))
	}
	if r.flags&hasRegexVerdict != 0 {
		add(descFailedRegex, r.flag(failedRegex))
	}
	if r.flags&hasBytesVerdict != 0 {
		add(descFailedBytes, r.flag(failedBytes))
	}
	if r.detail != nil {
		dst = append(append(dst, r.detail.samples...), r.detail.readings...)
	}
	return dst
}

func (r *Result) flag(f flags) float64 { return OneIf(r.flags&f != 0) }

// OneIf returns a condition as the value of a sample.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
