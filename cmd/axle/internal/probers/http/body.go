package http

import (
	"bufio"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/andybalholm/brotli"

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
		if a.length += int64(n); a.length > limit {
			a.length = limit
			return probe.Failf(probe.Limit, "the body is longer than %d bytes", limit)
		}
		if keep && !t.keep(a, piece[:n], limit) {
			t.share.give(cap(a.body))
			a.body, keep, shortage = nil, false, errNoRoom
		}
		if stretch += n; stretch >= pauseEvery && err == nil {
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

// unpacked goes by the module alone: a body that is not compressed as it says is a failure.
func (t *trip) unpacked(body io.Reader) (io.Reader, error) {
	compression := t.settings.Compression
	if compression == "" || compression == "identity" {
		return body, nil
	}
	buffered := bufio.NewReader(body)
	start, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case compression == "gzip":
		return gzip.NewReader(buffered)
	case compression == "deflate" && isZlib(start):
		return zlib.NewReader(buffered)
	case compression == "deflate":
		return flate.NewReader(buffered), nil
	case len(start) > 0 && !t.share.take(brotliWindow(start[0])):
		return nil, errNoRoom
	}
	return brotli.NewReader(buffered), nil
}

// isZlib knows the header of RFC 1950. HTTP's deflate has it, but many servers leave it out.
func isZlib(start []byte) bool {
	return len(start) == 2 && start[0]&0x8f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0
}

// brotliWindow returns the most memory that a stream with this first byte asks of its reader: RFC 7932, section 9.1.
func brotliWindow(first byte) int {
	if first&1 == 0 {
		return 1 << 16
	}
	return 1 << (17 + first>>1&7)
}
