package web

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// maxSearchWords bounds the work that one request can ask for.
const maxSearchWords = 16

// searchWord ends at a space outside double quotes, unless that space is beside a =.
var (
	searchWord   = regexp.MustCompile(`(?:\s*=\s*|[^\s"]|"[^"]*"?)+`)
	spacedEquals = regexp.MustCompile(`^([^\s"=]*)\s*=\s*`)
)

// A search finds the targets that have every word, in any case, somewhere in what their row shows.
// A word name=value must be a whole label, or the check or module. A word such as down asks for that state.
type search struct {
	words []word
	now   time.Time
	text  []byte // scratch
}

type word struct {
	text        []byte // in lower case, without quotes
	name, value string // if it has the form name=value
	state       filter // that the word names, or showAll
	flapping    bool
}

func newSearch(query string, now time.Time) *search {
	s := &search{now: now}
	for _, text := range searchWord.FindAllString(query, maxSearchWords) {
		w := word{text: appendLower(nil, spacedEquals.ReplaceAllString(strings.TrimSpace(text), "$1="))}
		if name, value, ok := strings.Cut(string(w.text), "="); ok {
			w.name, w.value = name, value
		}
		bare := strings.ToLower(text) // It still has its quotes, which make it plain text.
		w.state, w.flapping = filter(max(slices.Index(filterNames[:], bare), 0)), bare == "flapping"
		s.words = append(s.words, w)
	}
	return s
}

func (s *search) matches(t *status) bool {
	if len(s.words) == 0 {
		return true
	}
	s.text = appendLower(s.text[:0], t.Name, "\n", t.Plan.Check, "\n", t.Plan.Module.Name)
	if t.Plan.Check == "" {
		s.text = append(s.text, "\n/probe"...)
	}
	if o := t.Current(); o != nil && o.Passed() {
		s.text = append(s.text, "\npassed"...)
	}
	for _, n := range t.rowNotes() {
		s.text = appendLower(s.text, "\n", n.Headline, "\n", n.Detail)
	}
	beforeLabels := len(s.text)
	for _, label := range t.Labels {
		s.text = appendLower(s.text, "\n", label.Name, "=", label.Value)
	}
	for _, w := range s.words {
		text := s.text
		if w.name != "" && w.value != "" {
			text = text[:beforeLabels] // an address or a message may hold a = too
		}
		if !w.matches(t, text, s.now) {
			return false
		}
	}
	return true
}

func (w *word) matches(t *status, text []byte, now time.Time) bool {
	switch {
	case w.state != showAll:
		return w.state.keeps(t)
	case w.flapping:
		return t.flaps(now)
	}
	return bytes.Contains(text, w.text) || w.isLabelOf(t)
}

func (w *word) isLabelOf(t *status) bool {
	is := func(label probe.Label) bool {
		return strings.EqualFold(label.Name, w.name) && strings.EqualFold(strings.ReplaceAll(label.Value, `"`, ""), w.value)
	}
	return w.name != "" && (slices.ContainsFunc(t.Labels, is) ||
		is(probe.Label{Name: "check", Value: t.Plan.Check}) || is(probe.Label{Name: "module", Value: t.Plan.Module.Name}) ||
		is(probe.Label{Name: "target", Value: t.Name}))
}

// appendLower leaves out double quotes, which in a search only hold words together.
func appendLower(b []byte, texts ...string) []byte {
	for _, text := range texts {
		for _, r := range text {
			if r != '"' {
				b = utf8.AppendRune(b, unicode.ToLower(r))
			}
		}
	}
	return b
}

// searchLink leads to the targets that have a label.
func searchLink(name, value string) string {
	value = strings.ReplaceAll(value, `"`, "")
	if strings.ContainsFunc(value, unicode.IsSpace) {
		value = `"` + value + `"`
	}
	return place{query: name + "=" + value}.link()
}
