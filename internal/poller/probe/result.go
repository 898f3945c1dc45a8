package probe

import (
	"iter"
	"time"

	"github.com/axle/axle/internal/poller/config"
)

// Result is the outcome of one probe. It is a small value that never changes,
// so any goroutine may copy and read it.
type Result struct {
	_ [0]func()

	Duration   time.Duration
	Transcript Transcript
	Reason     Reason
	Step       uint16 // the dialogue's step that failed, from 1; 0 outside any step
}

// Success reports whether the probe passed.
func (r *Result) Success() bool { return r.Reason == None }

// Message says in one line what went wrong, or is empty. It holds no secret
// and no control character, but it may quote the target.
func (r *Result) Message() string { return "" }

// AppendSamples appends every sample of the probe: probe_success,
// probe_duration_seconds, probe_failure_info, the prober's own and the sensors'.
// Samples of one Desc are adjacent, and no two have the same labels. It does
// not allocate when dst has room. A Result whose reason is Local has no
// probe_success.
func (r *Result) AppendSamples(dst []Sample) []Sample { return dst }

// Readings returns the sensor samples alone. The caller must not change them.
func (r *Result) Readings() []Sample { return nil }

// Desc describes a gauge. There is one Desc for each built-in name. Those that
// modules define may share a name, and then they have the same help.
type Desc struct {
	_ [0]func()

	Name, Help string
}

// Sample is one value of a gauge.
type Sample struct {
	_ [0]func()

	Desc   *Desc
	Labels []config.Label // sorted by name; valid UTF-8, not escaped; shared, so not to be changed
	Value  float64
}

// Transcript is a bounded record of what a probe did, without secrets.
type Transcript string

// LineKind says where a line of a transcript came from.
type LineKind byte

// The kinds of line. Each is also the character to print before the line.
const (
	Note     LineKind = '*'
	Sent     LineKind = '>'
	Received LineKind = '<'
)

// Lines yields the transcript as valid UTF-8, with control characters spelled
// out. It is for the operator's terminal: use PublicLines on the web.
func (t Transcript) Lines() iter.Seq2[LineKind, string] { return func(func(LineKind, string) bool) {} }

// PublicLines is Lines, with what a dialogue sent hidden beyond its first word.
func (t Transcript) PublicLines() iter.Seq2[LineKind, string] { return t.Lines() }
