package http1

import (
	"compress/gzip"
	"errors"
	"io"

	"github.com/axle/axle/internal/coconn"
)

var errBodyClosed = errors.New("http1: read on a closed response body")

// responseBody guards the body that ReadResponse made, as requestBody does for a request, and ends the trip with it.
type responseBody struct {
	trip    *trip
	inner   io.Reader
	err     error // what every further read gives
	reading bool
}

func (b *responseBody) Read(p []byte) (int, error) {
	switch {
	case b.trip.transport.loop.Coroutine() == nil:
		return 0, coconn.ErrNoCoroutine
	case b.err != nil:
		return 0, b.err
	case b.reading:
		return 0, coconn.ErrBusy
	}
	b.reading = true
	n, err := b.inner.Read(p)
	b.reading = false
	switch {
	case b.err != nil: // It was closed meanwhile.
		return n, b.err
	case err == nil:
		return n, nil
	}
	if cause := b.trip.in.err; cause != nil && !errors.Is(cause, io.EOF) {
		err = cause // The parser of trailers has words of its own for any failure.
	}
	b.err = err
	b.trip.end(errors.Is(err, io.EOF))
	return n, err
}

// Close drops the connection, unless the body was read to its end.
func (b *responseBody) Close() error {
	b.trip.transport.loop.CheckCaller()
	if b.err == nil {
		b.trip.end(false)
	}
	b.err = errBodyClosed
	return nil
}

// gzipBody undoes the compression that the transport asked for. It reads nothing before it is read.
type gzipBody struct {
	compressed *responseBody
	plain      *gzip.Reader
	err        error
}

func (b *gzipBody) Read(p []byte) (int, error) {
	switch c := b.compressed; {
	case c.trip.transport.loop.Coroutine() == nil:
		return 0, coconn.ErrNoCoroutine
	case c.reading:
		return 0, coconn.ErrBusy
	case errors.Is(c.err, errBodyClosed):
		return 0, c.err
	}
	if b.plain == nil && b.err == nil {
		b.plain, b.err = gzip.NewReader(b.compressed)
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.plain.Read(p)
}

func (b *gzipBody) Close() error { return b.compressed.Close() }
