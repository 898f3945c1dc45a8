package grpc

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// maxAnswer bounds an answer's message, and its headers.
const maxAnswer = 64 << 10

// A call is one health check on a connection of its own.
type call struct {
	*settings
	net                probe.Net
	tls                *tls.Config
	userAgent          string
	authority, address string

	// grpc-go hands on only the text of a connection's error, so the error is caught on its way there.
	mu     sync.Mutex
	broken error
}

func (c *call) run(ctx context.Context) (a answer) {
	began := time.Now()
	conn, err := grpc.NewClient("passthrough:///"+c.authority, c.options()...)
	if err != nil {
		return answer{failure: probe.Fail(probe.Parse, err)}
	}
	defer func() { _ = conn.Close() }() // It fails only on a second call.
	var server peer.Peer
	var trailer metadata.MD
	response, err := health.NewHealthClient(conn).Check(metadata.NewOutgoingContext(ctx, c.metadata),
		&health.HealthCheckRequest{Service: c.Service}, grpc.Peer(&server), grpc.Trailer(&trailer), grpc.MaxCallRecvMsgSize(maxAnswer))
	a.took, a.code = time.Since(began), status.Code(err)
	if err != nil {
		a.failure = c.explain(status.Convert(err), server.Addr != nil, len(trailer) > 0)
		return a
	}
	a.serving = response.GetStatus().String()
	if response.GetStatus() != health.HealthCheckResponse_SERVING {
		a.failure = probe.Failf(probe.Status, "the service is %s", a.serving)
	}
	if info, ok := server.AuthInfo.(credentials.TLSInfo); ok {
		a.tls = &info.State
	}
	return a
}

func (c *call) options() []grpc.DialOption {
	security := insecure.NewCredentials()
	if c.tls != nil {
		security = credentials.NewTLS(c.tls)
	}
	return []grpc.DialOption{
		grpc.WithContextDialer(c.dial),
		grpc.WithTransportCredentials(watchedHandshake{security, c}),
		// The probe's deadline is to be the only one.
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 24 * time.Hour}),
		grpc.WithMaxHeaderListSize(maxAnswer),
		grpc.WithUserAgent(c.userAgent),
		grpc.WithDisableRetry(),
	}
}

// explain finds the reason behind a status, which may be the server's or grpc-go's own.
func (c *call) explain(s *status.Status, connected, answered bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	reason := probe.Status
	switch code := s.Code(); {
	case code == codes.DeadlineExceeded && !answered:
		return probe.Failf(probe.Timeout, "no answer came in time")
	case code == codes.DeadlineExceeded:
		reason = probe.Timeout
	case code == codes.Unauthenticated, code == codes.PermissionDenied:
		reason = probe.Auth
	case code == codes.Unavailable && !answered && c.broken != nil:
		return c.broken
	case !connected:
		reason = probe.Parse
	}
	return probe.Failf(reason, "status %v: %s", s.Code(), s.Message())
}

// note keeps the first error of the connection, but for that of closing it.
func (c *call) note(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken == nil && !errors.Is(err, net.ErrClosed) {
		c.broken = err
	}
}

func (c *call) dial(ctx context.Context, _ string) (net.Conn, error) {
	conn, err := c.net.DialContext(ctx, "tcp", c.address)
	c.note(err)
	return conn, err
}

type watchedHandshake struct {
	credentials.TransportCredentials
	call *call
}

func (w watchedHandshake) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := w.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if err != nil {
		w.call.note(probe.BlameUnlessLate(probe.TLS, probe.During("in the TLS handshake", err)))
		return nil, nil, err
	}
	return watchedConn{conn, w.call}, info, nil
}

type watchedConn struct {
	net.Conn
	call *call
}

func (w watchedConn) Read(b []byte) (int, error) {
	n, err := w.Conn.Read(b)
	w.call.note(err)
	return n, err
}

func (w watchedConn) Write(b []byte) (int, error) {
	n, err := w.Conn.Write(b)
	w.call.note(err)
	return n, err
}
