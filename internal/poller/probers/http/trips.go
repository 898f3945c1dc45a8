package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/setting"
)

const (
	resolvePhase = iota
	connectPhase
	tlsPhase
	processingPhase
	transferPhase
	phaseCount
)

type phases [phaseCount]time.Duration

var phaseLabels = [phaseCount][]probe.Label{
	{{Name: "phase", Value: "resolve"}}, {{Name: "phase", Value: "connect"}}, {{Name: "phase", Value: "tls"}},
	{{Name: "phase", Value: "processing"}}, {{Name: "phase", Value: "transfer"}},
}

// trips is the transport of one exchange. It times each round trip, and ties every connection to the probe.
type trips struct {
	exchange   *exchange
	life       context.Context
	firstHost  string
	serverName string // for firstHost; a redirect elsewhere goes by its own name

	toFirst, toOthers http.RoundTripper

	mu   sync.Mutex // net/http reports on a trip from goroutines of its own
	made []*trip
}

// trip holds the moments of one round trip. Those that never came are zero.
type trip struct {
	lookupStart, lookupEnd, connectStart, connectEnd time.Time
	tlsStart, tlsEnd, gotConn, firstByte, end        time.Time
	handshakeFailed                                  bool
}

// RoundTrip implements http.RoundTripper.
func (t *trips) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := t.transportTo(request.URL.Host)
	if err != nil {
		return nil, probe.Fail(probe.Local, err)
	}
	shown := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path} // a query may hold a token
	t.exchange.Note(request.Method + " " + shown.String())
	response, err := transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), t.trace())))
	if err != nil {
		return nil, err
	}
	t.exchange.Received([]byte(response.Proto + " " + strconv.Itoa(response.StatusCode) + " " + http.StatusText(response.StatusCode)))
	return response, nil
}

func (t *trips) transportTo(host string) (http.RoundTripper, error) {
	client, transport := setting.CloneClient(t.exchange.settings.Client), &t.toOthers
	if host == t.firstHost {
		client.TLSConfig.ServerName, transport = cmp.Or(client.TLSConfig.ServerName, t.serverName), &t.toFirst
	} else {
		client.TLSConfig.ServerName = ""
	}
	var err error
	if *transport == nil {
		*transport, err = promconfig.NewRoundTripperFromConfig(client, "http_probe",
			promconfig.WithKeepAlivesDisabled(), promconfig.WithDialContextFunc(t.dial))
	}
	return *transport, err
}

// dial ends with the probe. Left to itself, net/http lets a dial or a handshake outlive its request.
func (t *trips) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.life, cancel)()
	conn, err := t.exchange.env.Net.DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(t.life, func() { conn.Close() })
	}
	return conn, err
}

// trace begins a trip.
func (t *trips) trace() *httptrace.ClientTrace {
	p := new(trip)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.made = append(t.made, p)
	return &httptrace.ClientTrace{
		DNSStart:             func(httptrace.DNSStartInfo) { t.mark(&p.lookupStart) },
		DNSDone:              func(httptrace.DNSDoneInfo) { t.mark(&p.lookupEnd) },
		ConnectStart:         func(string, string) { t.mark(&p.connectStart) },
		ConnectDone:          func(string, string, error) { t.mark(&p.connectEnd) },
		TLSHandshakeStart:    func() { t.mark(&p.tlsStart) },
		GotConn:              func(httptrace.GotConnInfo) { t.mark(&p.gotConn) },
		GotFirstResponseByte: func() { t.mark(&p.firstByte) },
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) {
			t.mu.Lock()
			defer t.mu.Unlock()
			p.tlsEnd, p.handshakeFailed = time.Now(), err != nil
		},
	}
}

func (t *trips) mark(moment *time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*moment = time.Now()
}

func (t *trips) last() *trip {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.made) == 0 {
		return new(trip)
	}
	return t.made[len(t.made)-1]
}

// explain finds the reason behind the error of a request or of reading its body.
func (t *trips) explain(err error) error {
	if ended := t.life.Err(); ended != nil {
		return ended // closing the connection may have got there first
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return probe.Fail(probe.Local, err) // a file of credentials
	}
	last := t.last()
	t.mu.Lock()
	defer t.mu.Unlock()
	if last.handshakeFailed {
		return probe.BlameUnlessLate(probe.TLS, err)
	}
	return err
}

// phases sums the trips. A phase that did not end counts for nothing.
func (t *trips) phases() (sum phases) {
	t.mu.Lock()
	defer t.mu.Unlock()
	add := func(phase int, from, to time.Time) {
		if !from.IsZero() && to.After(from) {
			sum[phase] += to.Sub(from)
		}
	}
	for _, p := range t.made {
		add(resolvePhase, p.lookupStart, p.lookupEnd)
		if p.gotConn.IsZero() {
			continue
		}
		add(connectPhase, cmp.Or(p.lookupEnd, p.connectStart), p.connectEnd)
		add(tlsPhase, p.tlsStart, p.tlsEnd)
		add(processingPhase, p.gotConn, p.firstByte)
		add(transferPhase, p.firstByte, p.end)
	}
	return sum
}
