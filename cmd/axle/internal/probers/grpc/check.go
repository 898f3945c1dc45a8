package grpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
)

var lane = &probe.Lane{Name: "gRPC calls", Limit: 1024}

var (
	descPhase  = &probe.Desc{Name: "probe_grpc_duration_seconds", Help: "Time in each phase of the health check."}
	descTLS    = &probe.Desc{Name: "probe_grpc_ssl", Help: "1 if the answer came over TLS."}
	descCode   = &probe.Desc{Name: "probe_grpc_status_code", Help: "gRPC status code of the call."}
	descHealth = &probe.Desc{Name: "probe_grpc_healthcheck_response", Help: "1 for the serving status that the server gave."}

	resolvePhase, checkPhase = probe.Labels("phase", "resolve"), probe.Labels("phase", "check")
	servingStatuses          = slices.Sorted(maps.Keys(health.HealthCheckResponse_ServingStatus_value))
)

// A checker runs one module's probes on one loop.
type checker struct {
	*settings
	tls *probe.Fresh[*tls.Config]
}

// An answer is the outcome of a call.
type answer struct {
	code    codes.Code
	serving string               // empty if the call failed
	tls     *tls.ConnectionState // nil if the call failed, or went without
	took    time.Duration
	failure error
}

func (c *checker) Probe(r *probe.Run) error {
	for _, values := range c.metadata {
		r.Hide(values...)
	}
	began := r.Loop.Now()
	call, err := c.prepare(r)
	if err != nil {
		r.Add(descPhase, 0, resolvePhase...)
		r.Add(descTLS, 0)
		r.Add(descCode, 0)
		return err
	}
	r.Add(descPhase, r.Loop.Now().Sub(began).Seconds(), resolvePhase...)
	r.Note("health check of service " + cmp.Or(c.Service, `""`))
	a, err := probe.Offload(r, lane, func(ctx context.Context) (answer, error) { return call.run(ctx), nil })
	if err != nil {
		return err
	}
	a.report(&r.Report)
	if a.tls != nil && c.CheckRevoked {
		revocation.Check(r, a.tls, nil)
	}
	return a.failure
}

func (c *checker) prepare(r *probe.Run) (*call, error) {
	host, port, err := c.Endpoint(r.Target)
	if err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(host, "%") // A zone means nothing to the server.
	call := &call{settings: c.settings, net: r.Net, userAgent: r.UserAgent, authority: net.JoinHostPort(name, port)}
	if c.UseTLS {
		shared, err := c.tls.Get(r)
		if err != nil {
			return nil, err
		}
		// grpc-go sends the name for TLS as the authority, which a bare IPv6 address cannot be. Without a name it uses the target.
		if strings.Contains(name, ":") {
			name = ""
		}
		call.tls = r.WatchTLS(shared, name)
	}
	ip, err := r.Resolve(host, &c.Family)
	call.address = net.JoinHostPort(ip.String(), port)
	return call, err
}

func (a *answer) report(r *probe.Report) {
	r.Add(descPhase, a.took.Seconds(), checkPhase...)
	r.Add(descTLS, probe.OneIf(a.tls != nil))
	r.Add(descCode, float64(a.code))
	for _, status := range servingStatuses {
		r.Add(descHealth, probe.OneIf(status == a.serving), probe.Labels("serving_status", status)...)
	}
	if a.tls != nil {
		r.AddCertificates(a.tls.PeerCertificates)
		r.AddTLSVersion(a.tls.Version)
	}
	if a.serving != "" {
		r.Received([]byte(a.serving))
	}
}

// Gives implements probe.Predictable.
func (*settings) Gives(metric string) bool {
	return probe.Among(metric, probe.ConnectionMetrics, revocation.Metrics, []*probe.Desc{descPhase, descTLS, descCode, descHealth})
}
