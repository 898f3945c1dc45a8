package http1

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"reflect"
	"strings"
	"sync"

	"github.com/axle/axle/internal/coconn"
)

// refusal is the answer to a request that no handler gets to see.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func (r *refusal) response() []byte {
	const format = "HTTP/1.1 %[1]d %[2]s\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n%[1]d %[2]s: %[3]s\n"
	return fmt.Appendf(nil, format, r.status, http.StatusText(r.status), r.reason)
}

// unknownCoding is the type of ReadRequest's error for a transfer coding other than chunked. It is not exported, so
// it is taken from an example.
var unknownCoding = sync.OnceValue(func() reflect.Type {
	_, err := http.ReadRequest(bufio.NewReader(strings.NewReader("PUT / HTTP/1.1\r\nTransfer-Encoding: other\r\n\r\n")))
	return reflect.TypeOf(err)
})

// readRequest returns the response to the next request, a refusal, or another error if the connection is to be closed
// without a word.
func (w *worker) readRequest(c *conn) (*response, error) {
	var r *response
	unread := w.in.unread()
	if x, size := w.plain.parse(unread[:min(len(unread), c.server.options.MaxHeaderBytes)]); x != nil {
		w.in.skip(size)
		r = &x.response
		r.begin(w, c, &x.request)
	} else {
		req, err := w.parseRequest(c)
		if err != nil {
			return nil, err
		}
		r = new(response)
		r.begin(w, c, req)
		r.noteDemands(w.in.consumedHead())
	}
	c.used, c.skipped, c.Reader.By = true, 0, 0
	return r, nil
}

// parseRequest reads any request, with net/http's parser.
func (w *worker) parseRequest(c *conn) (*http.Request, error) {
	in := w.in
	in.beginHead(c.server.options.MaxHeaderBytes)
	if c.used {
		// A few stray bytes before the end of the stream are not worth an answer.
		if _, err := in.Peek(maxLineEnds - int(c.skipped)); err != nil {
			return nil, err
		}
	}
	req, err := http.ReadRequest(in.Reader)
	switch fits := in.endHead(); {
	case !fits && !bytes.Contains(in.head, []byte("\n")):
		return nil, &refusal{http.StatusRequestURITooLong, "the first line is too long"}
	case !fits:
		return nil, &refusal{http.StatusRequestHeaderFieldsTooLarge, "the header is too long"}
	case err == nil:
	case in.err != nil && !errors.Is(in.err, io.EOF), errors.Is(err, io.EOF):
		return nil, err
	case reflect.TypeOf(err) == unknownCoding() && endsWithChunked(in.head):
		return nil, &refusal{http.StatusNotImplemented, "the only transfer coding is chunked"}
	default:
		return nil, &refusal{http.StatusBadRequest, "the request is malformed"}
	}
	return req, checkReceived(req, in.head)
}

// endsWithChunked reports whether the last transfer coding is chunked. If it is not, the request has no end that could
// be found, which makes it malformed (RFC 9112, section 6.3).
func endsWithChunked(head []byte) bool {
	head, _, _ = bytes.Cut(head, []byte("\n\r\n"))
	codings, _ := rawField(head, "Transfer-Encoding")
	return hasToken(string(codings[bytes.LastIndexByte(codings, ',')+1:]), "chunked")
}

// checkReceived makes the checks that net/http's server makes beyond ReadRequest. That on the bytes of a field's value
// is one that ReadRequest has made already.
func checkReceived(req *http.Request, head []byte) error {
	if req.ProtoMajor != 1 {
		return &refusal{http.StatusHTTPVersionNotSupported, "this server speaks HTTP/1.0 and HTTP/1.1"}
	}
	switch host, sent := hostField(req, head); {
	case !sent && req.ProtoMinor > 0:
		return &refusal{http.StatusBadRequest, "the Host header is missing"}
	case !hostBytes.covers(host):
		return &refusal{http.StatusBadRequest, "the Host header is malformed"}
	}
	for name := range req.Header {
		if !isToken(name) {
			return &refusal{http.StatusBadRequest, "the name of a header is malformed"}
		}
	}
	return nil
}

// hostField recovers the Host field, which ReadRequest removes. Where the request does not show it, because it is empty
// or the target names a host, the head is parsed again.
func hostField(req *http.Request, head []byte) (host string, sent bool) {
	if req.Host != "" && req.URL.Host == "" {
		return req.Host, true
	}
	_, lines, _ := bytes.Cut(head, []byte("\n"))
	header, _ := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(lines), len(lines))).ReadMIMEHeader() // It has passed once.
	return first(header["Host"]), len(header["Host"]) > 0
}

// maxDiscard is how much of a body that its handler left is read and dropped, to keep the connection.
const maxDiscard = 256 << 10

// requestBody guards the body that ReadRequest made. That one holds a mutex while it waits, so a second reader would
// hang the loop, and its Close reads to the end, however far that is.
type requestBody struct {
	response *response
	inner    io.Reader
	left     int64 // negative if unknown

	expects     bool // the client waits for 100 Continue before it sends the body
	mayContinue bool // and can still be sent it
	reading     bool
	complete    bool
	closed      bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	switch {
	case b.response.conn.Loop.Coroutine() == nil:
		return 0, coconn.ErrNoCoroutine
	case b.closed:
		return 0, http.ErrBodyReadAfterClose
	case b.reading:
		return 0, coconn.ErrBusy
	}
	return b.read(p)
}

func (b *requestBody) read(p []byte) (int, error) {
	c := b.response.conn
	b.reading = true
	defer func() { b.reading = false }()
	if b.mayContinue {
		b.mayContinue = false
		if _, err := c.Write([]byte("HTTP/1.1 100 Continue\r\n\r\n")); err != nil {
			return 0, err
		}
	}
	n, err := b.inner.Read(p)
	b.left -= int64(n)
	if err != nil {
		b.complete = errors.Is(err, io.EOF)
		c.watchLater()
	}
	return n, err
}

func (b *requestBody) Close() error {
	b.closed = true
	return nil
}

// discard drops the rest of the body, and reports whether it came to its end.
func (b *requestBody) discard() bool {
	if b.expects || b.reading || b.left >= maxDiscard {
		return b.complete
	}
	b.closed = true
	if !b.complete {
		_, _ = io.CopyN(io.Discard, readerFunc(b.read), maxDiscard+1) // read notes how it ends.
	}
	return b.complete
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
