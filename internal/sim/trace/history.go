package trace

import (
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"time"
)

// How many events are remembered, of each sort.
const (
	mostRecent = 512
	mostFaults = 200
	mostKept   = 20_000
)

// History condenses all that happens into a digest, and remembers the end. Only
// the goroutine that drives the world may use it.
type History struct {
	digest uint64
	recent ring
	faults ring
	kept   ring // for a timeline; it takes nothing unless one is wanted
	story  ring // the events that traffic must not crowd out
	count  int
	out    io.Writer

	failed func() bool // may be nil
	sealed bool        // the rings take no more
}

// NewHistory returns an empty history.
func NewHistory() *History {
	return &History{recent: ring{limit: mostRecent}, faults: ring{limit: mostFaults}, story: ring{limit: mostRecent}}
}

// Event is one thing that happened.
type Event struct {
	At      time.Duration
	Kind    Kind
	Subject Subject
	Size    int
	Text    string // follows the phrase, and is no part of the digest

	number int // its place in the history
}

// ring holds the last events.
type ring struct {
	events       []Event
	limit        int
	next, missed int
}

func (r *ring) add(e *Event) {
	if len(r.events) < r.limit {
		r.events = append(r.events, *e)
		return
	}
	r.events[r.next] = *e
	r.missed++
	r.next++
	if r.next == r.limit {
		r.next = 0
	}
}

func (r *ring) last() *Event { return &r.events[(r.next+len(r.events)-1)%len(r.events)] }

func (r *ring) inOrder() []Event {
	return append(append([]Event(nil), r.events[r.next:]...), r.events[:r.next]...)
}

// before returns the events that came before the one with a number.
func (r *ring) before(number int) []Event {
	return slices.DeleteFunc(r.inOrder(), func(e Event) bool { return e.number >= number })
}

// Mix adds a number to the digest.
func (h *History) Mix(v uint64) {
	const odd = 0x9fb21c651e98df25
	h.digest = bits.RotateLeft64((h.digest+v+1)*odd, 29)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum condenses bytes for Mix. Any goroutine may call it.
func Checksum(b []byte) uint64 { return uint64(crc32.Checksum(b, castagnoli)) }

// MixWritten adds the bytes of the write that has just been recorded.
func (h *History) MixWritten(b []byte) {
	const shown = 48
	h.Mix(Checksum(b))
	if h.kept.limit > 0 && !h.sealed {
		h.kept.last().Text = fmt.Sprintf("%+q", b[:min(len(b), shown)])
	}
}

// Record remembers an event, and adds it to the digest.
func (h *History) Record(e *Event) {
	h.Remember(e)
	h.Mix(uint64(e.At))
	h.Mix(uint64(e.Size)<<8 | uint64(e.Kind))
	if e.Subject != nil {
		h.Mix(e.Subject.Identity())
	}
}

// Remember keeps an event for reports, and leaves the digest alone.
func (h *History) Remember(e *Event) {
	if h.out != nil {
		fmt.Fprintln(h.out, e.String())
	}
	if h.sealed {
		return
	}
	h.count++
	e.number = h.count
	h.recent.add(e)
	if e.Kind.isStory() {
		h.story.add(e)
	}
	if e.Kind.isFault() {
		h.faults.add(e)
	}
	if h.kept.limit > 0 {
		h.kept.add(e)
	}
}

// Trace has every event written out as it happens.
func (h *History) Trace(to io.Writer) { h.out = to }

// KeepTimeline remembers from now on what Timeline needs.
func (h *History) KeepTimeline() { h.kept.limit, h.story.limit = mostKept, mostKept }

// RememberUntil has the history end with the turn in which failed first says so.
func (h *History) RememberUntil(failed func() bool) { h.failed = failed }

// Seal ends the history that reports are made from.
func (h *History) Seal() { h.sealed = true }

// Mark is what a history remembered at one moment.
type Mark struct{ recent, faults, kept, story ring }

// Mark copies what the history remembers now.
func (h *History) Mark() *Mark {
	m := &Mark{h.recent, h.faults, h.kept, h.story}
	for _, r := range []*ring{&m.recent, &m.faults, &m.kept, &m.story} {
		r.events = slices.Clone(r.events)
	}
	return m
}

// Rewind makes reports end at a mark. It leaves the digest alone.
func (h *History) Rewind(m *Mark) {
	h.recent, h.faults, h.kept, h.story, h.sealed = m.recent, m.faults, m.kept, m.story, true
}

// SealIfFailed is called between turns, for RememberUntil.
func (h *History) SealIfFailed() { h.sealed = h.sealed || h.failed != nil && h.failed() }

// Digest condenses every event so far, with its time and its bytes.
func (h *History) Digest() uint64 { return h.digest }
