package web

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/axle/axle/internal/poller/engine"
	"github.com/axle/axle/internal/poller/probe"
)

// maxSearchWords bounds the work that one request can ask for.
const maxSearchWords = 16

// A search finds the targets that have every word, in any case, somewhere in
// their address, check, module, reason for failing or labels (as name=value).
type search struct {
	words [][]byte
	text  []byte // scratch
}

func newSearch(query string) *search {
	words := bytes.Fields(appendLower(nil, query))
	return &search{words: words[:min(len(words), maxSearchWords)]}
}

func (s *search) matches(r *engine.Record, state *engine.State, labels []probe.Label) bool {
	if len(s.words) == 0 {
		return true
	}
	s.text = appendLower(s.text[:0], r.Name, " ", r.Plan.Check, " ", r.Plan.Module.Name)
	if state.Last != nil {
		s.text = appendLower(s.text, " ", state.Last.Reason.String())
	}
	for _, label := range labels {
		s.text = appendLower(s.text, " ", label.Name, "=", label.Value)
	}
	for _, word := range s.words {
		if !bytes.Contains(s.text, word) {
			return false
		}
	}
	return true
}

func appendLower(b []byte, texts ...string) []byte {
	for _, text := range texts {
		for _, r := range text {
			b = utf8.AppendRune(b, unicode.ToLower(r))
		}
	}
	return b
}
