package simulated

import (
	"fmt"
	"hash/crc32"
	"math/bits"
	"strings"
	"time"
)

// history condenses all that happens into a digest, and remembers the end.
type history struct {
	digest uint64
	recent [48]event
	count  uint64

	failed func() bool // may be nil
	sealed bool        // recent takes no more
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
}

func (e event) String() string {
	text := phrases[e.kind]
	if strings.Contains(text, "%d") {
		text = fmt.Sprintf(text, e.size)
	}
	if e.subject != nil {
		text = e.subject.String() + " " + text
	}
	return fmt.Sprintf("%12.6fs  %s", e.at.Seconds(), text)
}

func (h *history) mix(v uint64) {
	const odd = 0x9fb21c651e98df25
	h.digest = bits.RotateLeft64((h.digest+v+1)*odd, 29)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (h *history) mixBytes(b []byte) { h.mix(uint64(crc32.Checksum(b, castagnoli))) }

func (w *World) note(k kind, s subject, size int) {
	h, now := &w.history, w.now()
	if !h.sealed {
		h.recent[h.count%uint64(len(h.recent))] = event{now, k, s, size}
		h.count++
	}
	h.mix(uint64(now))
	h.mix(uint64(size)<<8 | uint64(k))
	if s != nil {
		h.mix(s.identity())
	}
}

// RememberUntil has Recent end with the turn in which failed first says so.
func (w *World) RememberUntil(failed func() bool) { w.history.failed = failed }

func (h *history) sealIfFailed() { h.sealed = h.sealed || h.failed != nil && h.failed() }

// Digest condenses every event so far, with its time and its bytes.
func (w *World) Digest() uint64 { return w.history.digest }

// Recent describes the last events, oldest first, one to a line.
func (w *World) Recent() string {
	h := &w.history
	var text strings.Builder
	kept := uint64(len(h.recent))
	for i := h.count - min(h.count, kept); i < h.count; i++ {
		fmt.Fprintln(&text, h.recent[i%kept])
	}
	return text.String()
}
