package trace

import (
	"bytes"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// longestLine is how much of a line of output an event keeps.
const longestLine = 2000

// Output turns what one program prints into events, a line at a time. They are no
// part of the digest.
type Output struct {
	history *History
	program Subject
	line    []byte // the start of one that has not ended yet
	isCut   bool
}

// Output returns the output of a program that has just started.
func (h *History) Output(program Subject) *Output { return &Output{history: h, program: program} }

// Write takes what the program printed at the given time.
func (o *Output) Write(at time.Duration, b []byte) {
	for part := range bytes.Lines(b) {
		text, isEnd := bytes.CutSuffix(part, []byte("\n"))
		room := longestLine - len(o.line)
		o.line, o.isCut = append(o.line, text[:min(len(text), room)]...), o.isCut || len(text) > room
		if isEnd {
			o.Flush(at)
		}
	}
}

// Flush ends a line that has no newline, for when the program ends.
func (o *Output) Flush(at time.Duration) {
	if o.isCut {
		o.line = append(o.line, "…"...)
	}
	if len(o.line) > 0 {
		o.history.Remember(&Event{At: at, Kind: Printed, Subject: o.program, Text: string(o.line)})
	}
	o.line, o.isCut = o.line[:0], false
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// printable leaves out colours, and whatever else a terminal would act on.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, colours.ReplaceAllString(strings.TrimSuffix(line, "\r"), ""))
}
