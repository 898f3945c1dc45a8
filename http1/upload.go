package http1

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

// continueTimeout is how long a request with "Expect: 100-continue" waits before it sends its body unasked.
const continueTimeout = time.Second

var errBodyUnwanted = errors.New("http1: the server has answered, and does not want the body")

// upload is the sending half of a trip. It is the body that Request.Write reads, and the writer that it writes to.
type upload struct {
	trip   *trip
	body   io.ReadCloser // nil once it is closed
	reader io.Reader
	co     *coro.Co // if it has a coroutine of its own

	verdict  *coro.Chan[bool] // whether to send the body, while the request waits for 100 Continue
	readErr  error
	writeErr error
	sent     bool
}

var acceptGzip = []string{"gzip"}

// beginUpload sends a request that fits the window at once. Any other is left to a coroutine, because a server may
// answer before it has read the body, or while it does.
func (x *trip) beginUpload() {
	u, req := &x.upload, x.request
	u.trip, u.reader = x, u.body
	if hasBody(req) && hasToken(first(req.Header["Expect"]), "100-continue") {
		u.verdict = coro.NewChan[bool](1)
	}
	x.asksForGzip = !x.transport.options.DisableCompression && req.Method != http.MethodHead &&
		first(req.Header["Accept-Encoding"]) == "" && first(req.Header["Range"]) == ""
	if !hasBody(req) || req.GetBody != nil && 0 < req.ContentLength && req.ContentLength <= window/2 && u.verdict == nil {
		u.send()
		return
	}
	u.co = coro.Spawn((*axle.Loop)(x.transport.loop), func(*coro.Co) error {
		u.send()
		return nil
	})
}

// send writes the request. If the connection fails, the server's last words may still say why, so only another failure
// ends the trip.
func (u *upload) send() {
	x := u.trip
	if x.over {
		_ = u.Close() // The trip has its result.
		return
	}
	out := *x.request
	out.Close = out.Close || x.transport.options.DisableKeepAlives && first(out.Header["Upgrade"]) == ""
	if x.asksForGzip {
		out.Header = maps.Clone(out.Header)
		out.Header["Accept-Encoding"] = acceptGzip
	}
	if hasBody(&out) {
		u.frame(&out)
	}
	err := out.Write(u)
	u.sent = err == nil
	if err != nil && u.writeErr == nil && !errors.Is(u.readErr, errBodyUnwanted) && !x.over {
		x.conn.Abort(cmp.Or(u.readErr, err))
	}
}

// frame settles how a body of unknown length is sent. Left to itself, Request.Write would read it from a goroutine to
// see whether it is empty.
func (u *upload) frame(out *http.Request) {
	out.Body = u
	if out.ContentLength > 0 || len(out.TransferEncoding) > 0 || out.Method == http.MethodConnect {
		return
	}
	if out.Method != http.MethodPost && out.Method != http.MethodPut && out.Method != http.MethodPatch {
		peeker := bufio.NewReader(u.body)
		_, err := peeker.Peek(1)
		if errors.Is(err, io.EOF) {
			_ = u.Close() // Nothing of it is lost.
			out.Body, out.ContentLength = nil, 0
			return
		}
		u.reader, u.readErr = peeker, err
	}
	out.TransferEncoding = []string{"chunked"}
}

func (u *upload) Read(p []byte) (int, error) {
	if u.verdict != nil {
		u.readErr = cmp.Or(u.readErr, u.awaitVerdict())
	}
	if u.readErr != nil {
		return 0, u.readErr
	}
	n, err := u.reader.Read(p)
	if !errors.Is(err, io.EOF) {
		u.readErr = err
	}
	return n, err
}

func (u *upload) awaitVerdict() error {
	if trace := u.trip.trace; trace.Wait100Continue != nil {
		trace.Wait100Continue()
	}
	defer u.trip.transport.loop.After(continueTimeout, func() { u.decide(true) }).Cancel()
	wanted, err := u.verdict.Receive(u.co)
	u.verdict = nil
	if err == nil && !wanted {
		return errBodyUnwanted
	}
	return err
}

// decide ends the wait for 100 Continue, and reports whether there was one.
func (u *upload) decide(wanted bool) bool {
	return u.verdict != nil && u.verdict.TrySend(wanted) == nil
}

func (u *upload) Close() error {
	body := u.body
	u.body = nil
	if body == nil {
		return nil
	}
	return body.Close()
}

func (u *upload) Write(b []byte) (int, error) {
	n, err := u.trip.conn.Write(b)
	u.writeErr = cmp.Or(u.writeErr, err)
	return n, err
}

// WriteString spares io.WriteString a copy.
func (u *upload) WriteString(s string) (int, error) { return u.Write([]byte(s)) }

// WriteByte tells Request.Write that it needs no buffer of its own.
func (u *upload) WriteByte(c byte) error {
	_, err := u.Write([]byte{c})
	return err
}

// end gives up what is unsent, and reports whether everything was sent.
func (u *upload) end() bool {
	if u.co != nil {
		u.co.Cancel(nil) // It closes the body on its way out.
	} else {
		_ = u.Close() // The trip has its result.
	}
	return u.sent
}
