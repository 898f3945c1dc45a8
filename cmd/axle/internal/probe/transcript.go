package probe

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

const (
	maxTranscript     = 4096 // bytes, but for the last note
	maxTranscriptLine = 255  // so that its length fits a byte

	shortestPart = 4 // of a secret, that is hidden where the rest is missing
)

// SecretMark stands for a secret in a transcript.
const SecretMark = "<secret>"

// Transcript is a bounded record of what a probe did, without secrets.
type Transcript string // each line is its kind, its length and its raw bytes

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
func (t Transcript) Lines() iter.Seq2[LineKind, string] {
	return func(yield func(LineKind, string) bool) {
		for kind, text := range t.raw() {
			if !yield(kind, printable(text)) {
				return
			}
		}
	}
}

// PublicLines is Lines, with what a dialogue sent hidden beyond its first
// word. Where the target repeats such text, the rest of its line is hidden too.
func (t Transcript) PublicLines() iter.Seq2[LineKind, string] {
	return func(yield func(LineKind, string) bool) {
		var hidden []string
		for kind, text := range t.raw() {
			switch kind {
			case Sent:
				hidden = appendHidden(hidden, setting.Outgoing(text))
				text = setting.Outgoing(text).Public()
			case Received:
				text = hideEcho(text, hidden)
			case Note:
			}
			if !yield(kind, printable(text)) {
				return
			}
		}
	}
}

func (t Transcript) raw() iter.Seq2[LineKind, string] {
	return func(yield func(LineKind, string) bool) {
		for rest := string(t); len(rest) >= 2; {
			end := min(2+int(rest[1]), len(rest))
			if !yield(LineKind(rest[0]), rest[2:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// appendHidden adds what an echo of sent would begin with: all but its first
// word, and its last word alone, which is where a password stands.
func appendHidden(hidden []string, sent setting.Outgoing) []string {
	const shortest, longest = 3, 12
	_, rest := sent.Split()
	for _, text := range []string{rest, rest[strings.LastIndexAny(rest, " \n:=")+1:]} {
		text = strings.Trim(text, `"`)
		if len(text) >= shortest {
			hidden = append(hidden, text[:min(len(text), longest)])
		}
	}
	return hidden
}

func hideEcho(text string, hidden []string) string {
	end := len(text)
	for _, h := range hidden {
		if i := strings.Index(text, h); i >= 0 {
			end = min(end, i)
		}
	}
	if end == len(text) {
		return text
	}
	return text[:end] + setting.Hidden
}

// printable spells out what a terminal would act on or could not show.
func printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// recorder builds a Transcript.
type recorder struct {
	lines   []byte
	secrets []string // that received lines must not show
	full    bool
}

// scrub replaces each secret in text, and the beginning of one that was cut short.
func (r *recorder) scrub(text []byte) []byte {
	var clean []byte
	copied := 0
	for i := 0; i < len(text) && r.secrets != nil; i++ {
		if n := r.secretAt(text[i:]); n > 0 {
			clean = append(append(clean, text[copied:i]...), SecretMark...)
			i, copied = i+n-1, i+n
		}
	}
	if clean == nil {
		return text
	}
	return append(clean, text[copied:]...)
}

// secretAt returns how much of the start of text is to be hidden.
func (r *recorder) secretAt(text []byte) (longest int) {
	for _, secret := range r.secrets {
		n := 0
		for n < min(len(secret), len(text)) && text[n] == secret[n] {
			n++
		}
		if n == len(secret) || n >= 2*shortestPart || n == len(text) && n >= shortestPart {
			longest = max(longest, n)
		}
	}
	return longest
}

// secretParts returns what an echo of secret may consist of: its lines and its words.
func secretParts(secret string) []string {
	lines := strings.FieldsFunc(secret, func(r rune) bool { return r == '\r' || r == '\n' })
	words := slices.DeleteFunc(strings.Fields(secret), func(word string) bool { return len(word) < shortestPart })
	return append(lines, words...)
}

func record[T string | []byte](r *recorder, kind LineKind, text T) {
	switch {
	case r.full:
	case len(r.lines)+2+maxTranscriptLine > maxTranscript:
		r.lines, r.full = appendLine(r.lines, Note, "the rest is not recorded"), true
	default:
		r.lines = appendLine(r.lines, kind, text)
	}
}

func appendLine[T string | []byte](lines []byte, kind LineKind, text T) []byte {
	if len(text) <= maxTranscriptLine {
		return append(append(lines, byte(kind), byte(len(text))), text...)
	}
	const more = "…"
	lines = append(lines, byte(kind), maxTranscriptLine)
	return append(append(lines, text[:maxTranscriptLine-len(more)]...), more...)
}
