package simulated

import (
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"time"
)

// How many events are remembered, of each sort.
const (
	mostRecent = 512
	mostFaults = 200
	mostKept   = 20_000
)

// history condenses all that happens into a digest, and remembers the end.
type history struct {
	digest uint64
	recent ring
	faults ring
	kept   ring // for a timeline; it takes nothing unless one is wanted
	trace  io.Writer

	failed func() bool // may be nil
	sealed bool        // the rings take no more
}

// subject is a machine, socket or link that an event is about.
type subject interface {
	fmt.Stringer
	identity() uint64
}

type event struct {
	at      time.Duration
	kind    kind
	subject subject
	size    int
	text    string // follows the phrase
}

// ring holds the last events.
type ring struct {
	events       []event
	limit        int
	next, missed int
}

func (r *ring) add(e *event) {
	if len(r.events) < r.limit {
		r.events = append(r.events, *e)
		return
	}
	r.events[r.next] = *e
	r.missed++
	if r.next++; r.next == r.limit {
		r.next = 0
	}
}

func (r *ring) last() *event { return &r.events[(r.next+len(r.events)-1)%len(r.events)] }

func (r *ring) inOrder() []event {
	return append(append([]event(nil), r.events[r.next:]...), r.events[:r.next]...)
}

func (h *history) mix(v uint64) {
	const odd = 0x9fb21c651e98df25
	h.digest = bits.RotateLeft64((h.digest+v+1)*odd, 29)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// mixBytes adds the bytes of the write that has just been noted.
func (h *history) mixBytes(b []byte) {
	const shown = 48
	h.mix(uint64(crc32.Checksum(b, castagnoli)))
	if h.kept.limit > 0 && !h.sealed {
		h.kept.last().text = fmt.Sprintf("%+q", b[:min(len(b), shown)])
	}
}

func (w *World) note(k kind, s subject, size int) { w.record(event{kind: k, subject: s, size: size}) }

func (w *World) record(e event) {
	h := &w.history
	e.at = w.now()
	h.remember(&e)
	h.mix(uint64(e.at))
	h.mix(uint64(e.size)<<8 | uint64(e.kind))
	if e.subject != nil {
		h.mix(e.subject.identity())
	}
}

func (h *history) remember(e *event) {
	if h.trace != nil {
		fmt.Fprintln(h.trace, e.String())
	}
	if h.sealed {
		return
	}
	h.recent.add(e)
	if e.kind.isFault() {
		h.faults.add(e)
	}
	if h.kept.limit > 0 {
		h.kept.add(e)
	}
}

// Log puts a line of the test's into the history, but not into the digest. Any
// goroutine may call it.
func (m *Machine) Log(text string) {
	w, at := m.world, m.world.now()
	w.ask(func() { w.history.remember(&event{at: at, kind: logged, subject: m, text: text}) })
}

// Trace has every event written out as it happens.
func (w *World) Trace(to io.Writer) { w.history.trace = to }

// KeepTimeline remembers from now on what Timeline needs.
func (w *World) KeepTimeline() { w.history.kept.limit = mostKept }

// RememberUntil has the history end with the turn in which failed first says so.
func (w *World) RememberUntil(failed func() bool) { w.history.failed = failed }

// Seal ends the history that reports are made from.
func (w *World) Seal() {
	w.RunErrands()
	w.history.sealed = true
}

func (h *history) sealIfFailed() { h.sealed = h.sealed || h.failed != nil && h.failed() }

// Digest condenses every event so far, with its time and its bytes.
func (w *World) Digest() uint64 { return w.history.digest }
