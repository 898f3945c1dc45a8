package websocket

import (
	"context"
	"errors"
	"math"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const maxMessage = 1 << 20

var lane = &probe.Lane{Name: "WebSocket probes", Limit: 1024}

var (
	descPhase       = &probe.Desc{Name: "probe_websocket_duration_seconds", Help: "Time in each phase of the WebSocket probe."}
	descStatus      = &probe.Desc{Name: "probe_websocket_status_code", Help: "Status of the handshake's response, or 0 without one."}
	descUpgraded    = &probe.Desc{Name: "probe_websocket_connection_upgraded", Help: "1 if the connection became a WebSocket."}
	descFailedRegex = &probe.Desc{Name: "probe_websocket_failed_due_to_regex", Help: "1 if a step of the dialogue failed."}
)

// progress is how far a probe got.
type progress struct {
	status               int
	upgraded, stepFailed bool
}

func (p progress) report(r *probe.Report) {
	r.Add(descStatus, float64(p.status))
	r.Add(descUpgraded, probe.OneIf(p.upgraded))
	r.Add(descFailedRegex, probe.OneIf(p.stepFailed))
}

func addPhase(r *probe.Report, name string, took time.Duration) {
	r.Add(descPhase, took.Seconds(), probe.Labels("phase", name)...)
}

func (s *settings) Probe(r *probe.Run) (err error) {
	h := &handshake{settings: s, net: r.Net, userAgent: r.UserAgent}
	h.url, err = handshakeURL(r.Target)
	if err != nil {
		return err
	}
	began := r.Loop.Now()
	h.ip, err = r.Resolve(h.url.Hostname(), &s.Family)
	if err != nil {
		progress{}.report(&r.Report)
		return err
	}
	addPhase(&r.Report, "resolve", r.Loop.Now().Sub(began))
	if h.url.Scheme == "https" { // or else any certificate is a proxy's
		r.ReportCertificates(&h.peer.Certificates)
	}
	return r.OffLoop(lane, func(ctx context.Context, rep *probe.Report) error {
		p, err := h.run(ctx, rep)
		p.report(rep)
		return err
	})
}

func (h *handshake) run(ctx context.Context, r *probe.Report) (p progress, err error) {
	shown := url.URL{Scheme: "ws" + h.url.Scheme[len("http"):], Host: h.url.Host, Path: h.url.Path} // a query may hold a token
	r.Note("opening " + shown.String())
	began := time.Now()
	conn, status, err := h.open(ctx)
	h.report(r, time.Since(began))
	p.status = status
	if err != nil {
		return p, err
	}
	defer func() { _ = conn.CloseNow() }() // A polite close would wait for the peer's.
	r.Note("the WebSocket is open")
	p.upgraded = true
	if len(h.Steps) > 0 {
		began = time.Now()
		err = converse(ctx, r, conn, h.Steps)
		addPhase(r, "transfer", time.Since(began))
	}
	p.stepFailed = err != nil
	return p, err
}

func (h *handshake) report(r *probe.Report, took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.HideLong(h.secrets...)
	if h.connected {
		addPhase(r, "connect", h.connect)
	}
	addPhase(r, "processing", took-h.connect)
}

func converse(ctx context.Context, r *probe.Report, conn *websocket.Conn, steps []step) error {
	conn.SetReadLimit(maxMessage)
	for i := range steps {
		r.Step = uint16(min(i+1, math.MaxUint16))
		if err := steps[i].play(ctx, r, conn); err != nil {
			return err
		}
	}
	r.Step = 0
	return nil
}

func (s *step) play(ctx context.Context, r *probe.Report, conn *websocket.Conn) error {
	send := []byte(s.Send)
	if s.Expect != nil {
		_, message, err := conn.Read(ctx)
		if err != nil {
			return probe.During("waiting for a message", explain(ctx, err))
		}
		r.Received(message)
		match := s.Expect.FindSubmatchIndex(message)
		if match == nil {
			r.Quote(message)
			return probe.Failf(probe.Mismatch, "the message does not match %#q", s.Expect)
		}
		send = s.Expect.Expand(nil, send, message, match)
	}
	if len(send) == 0 {
		return nil
	}
	r.Sent(send)
	if err := conn.Write(ctx, websocket.MessageText, send); err != nil {
		return probe.During("sending a message", explain(ctx, err))
	}
	return nil
}

func explain(ctx context.Context, err error) error {
	switch code := websocket.CloseStatus(err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, websocket.ErrMessageTooBig):
		return probe.Failf(probe.Limit, "it is longer than %d bytes", maxMessage)
	case code != -1:
		return probe.Failf(probe.Closed, "the peer closed the WebSocket with code %d", int(code))
	}
	return err
}

// Gives implements probe.Predictable.
func (*settings) Gives(metric string) bool {
	return probe.Among(metric, probe.ConnectionMetrics, []*probe.Desc{descPhase, descStatus, descUpgraded, descFailedRegex})
}
