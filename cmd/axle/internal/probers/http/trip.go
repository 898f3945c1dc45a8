package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// trip is one request and its response. It holds all that is needed for them, so it can be made off the loop.
type trip struct {
	settings  *Settings
	request   http.Request
	tls       *tls.Config // nil for http
	share     *share
	mayFollow bool
	hasReader bool
	onLoop    bool

	clock         clock
	certificates  probe.PeerCertificates
	neededNetHTTP atomic.Bool
}

// answer is what a trip has found.
type answer struct {
	response *http.Response // with its body closed; nil if none came
	follow   bool           // it is a redirect that is to be followed, and has not been judged

	verdict error // on the status
	body    []byte
	length  int64
}

func (a *answer) isRedirect() bool {
	if a.response == nil {
		return false
	}
	switch a.response.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return a.response.Header.Get("Location") != ""
	}
	return false
}

func (x *exchange) newTrip(to hop) (*trip, error) {
	s := x.settings
	t := &trip{
		settings: s, request: x.newRequest(to), share: &x.share,
		mayFollow: s.Client.FollowRedirects && x.redirects < maxRedirects, hasReader: x.reader != nil,
	}
	if to.url.Scheme != "https" && !s.HasProxy() { // A proxy may speak TLS too.
		return t, nil
	}
	module, err := x.tls.Get(x.Run)
	if err != nil {
		return nil, err
	}
	t.tls = t.certificates.Config(module, "")
	if to.own {
		t.tls.ServerName = cmp.Or(module.ServerName, hostOf(cmp.Or(x.virtualHost(), x.target.Host)))
	} else {
		t.tls.ServerName = "" // The transport takes it from the URL.
	}
	if !to.trusted {
		t.tls.GetClientCertificate = nil
	}
	return t, nil
}

// timed returns the context for make, and for any dialer that the trip uses.
func (t *trip) timed(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, t.clock.trace(t.onLoop, t.tls != nil))
}

// make sends the request and reads the response. It calls pause between pieces of costly work, and ends if that fails.
func (t *trip) make(ctx context.Context, transport http.RoundTripper, pause func() error) (answer, error) {
	t.request = *t.request.WithContext(ctx) // in place, to spare an allocation
	response, err := transport.RoundTrip(&t.request)
	if err != nil {
		return answer{}, t.explain(ctx, err)
	}
	defer response.Body.Close()
	a := answer{response: response}
	a.follow = t.mayFollow && a.isRedirect()
	if a.follow {
		if 0 < response.ContentLength && response.ContentLength <= 2<<10 {
			_, _ = io.Copy(io.Discard, response.Body) // so that the server sees no reset
		}
		return a, nil
	}
	// The body is read whatever the verdict, for its length and its timing.
	a.verdict = t.settings.judgeStatus(&a)
	if keep := a.verdict == nil && (t.hasReader || t.settings.judgesBody()); keep || !a.isRedirect() {
		err = t.readBody(&a, keep, pause)
		if err != nil {
			err = probe.During("reading the body", cmp.Or(ctx.Err(), err))
		}
	}
	t.clock.mark(&t.clock.end)
	return a, err
}

// explain finds the reason behind the error of a request.
func (t *trip) explain(ctx context.Context, err error) error {
	if ended := ctx.Err(); ended != nil {
		return ended // closing the connection may have got there first
	}
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(header.RecordHeader[:]) == "HTTP/" {
		return http.ErrSchemeMismatch
	}
	if t.clock.failedInHandshake() {
		return probe.BlameUnlessLate(probe.TLS, err)
	}
	return err
}

// appendStatus leaves out the server's own words for the status, which could repeat a secret.
func appendStatus(b []byte, r *http.Response) []byte {
	b = strconv.AppendInt(append(append(b, r.Proto...), ' '), int64(r.StatusCode), 10)
	return append(append(b, ' '), http.StatusText(r.StatusCode)...)
}
