package http

import (
	"cmp"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// pauseEvery is how much of a body is read or unpacked at a stretch.
const pauseEvery = 128 << 10

var pieces = sync.Pool{New: func() any { return new([4 << 10]byte) }}

// readBody reads the body to its end, for its length, and keeps it if asked. If there is no room to keep it, it still
// reads on: a target that then hangs or says too much has failed, whatever the body held.
func (t *trip) readBody(a *answer, keep bool, pause func() error) error {
	body, err := t.unpacked(a.response.Body)
	if err != nil {
		return err
	}
	limit, piece := t.bodyLimit(keep), pieces.Get().(*[4 << 10]byte)
	defer pieces.Put(piece)
	var shortage error
	for stretch := 0; err == nil; {
		var n int
		n, err = body.Read(piece[:])
		a.length += int64(n)
		if a.length > limit {
			a.length = limit
			return probe.Failf(probe.Limit, "the body is longer than %d bytes", limit)
		}
		if keep && !t.keep(a, piece[:n], limit) {
			t.share.give(cap(a.body))
			a.body, keep, shortage = nil, false, errNoRoom
		}
		stretch += n
		if stretch >= pauseEvery && err == nil {
			stretch, err = 0, pause()
		}
	}
	if errors.Is(err, io.EOF) {
		return shortage
	}
	return err
}

func (t *trip) bodyLimit(keep bool) int64 {
	limit := int64(t.settings.BodySizeLimit)
	if t.hasReader || keep && limit == 0 {
		return min(cmp.Or(limit, MaxKeptBody), MaxKeptBody)
	}
	return cmp.Or(limit, math.MaxInt64)
}

// keep adds a piece to the body, and reports whether there was room.
func (t *trip) keep(a *answer, piece []byte, limit int64) bool {
	if needed := len(a.body) + len(piece); needed > cap(a.body) {
		size := max(needed, int(min(2*int64(cap(a.body)), limit, math.MaxInt)))
		if !t.share.take(size - cap(a.body)) {
			return false
		}
		a.body = append(make([]byte, 0, size), a.body...)
	}
	a.body = append(a.body, piece...)
	return true
}
