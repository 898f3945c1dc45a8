package http

import (
	"fmt"
	"slices"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// New returns the prober's empty settings.
func New() probe.Kind { return new(Settings) }

// Reach implements probe.Kind.
func (*Settings) Reach() probe.Reach { return probe.Network }

// Endpoint implements probe.Kind.
func (h *Settings) Endpoint(target string) (host, port string, err error) {
	u, err := h.url(target)
	if err == nil {
		host, port = probe.URLEndpoint(u)
	}
	return host, port, err
}

// AdmitHostname implements probe.Kind.
func (h *Settings) AdmitHostname(hostname string, allowed func(host string) bool) error {
	switch host, set := h.Headers["Host"]; {
	case set && host != hostname:
		return fmt.Errorf("sets the Host header to %q, and the hostname parameter is %q", host, hostname)
	case !set && h.HasProxy() && !allowed(hostname):
		// Without TLS, a proxy connects to whatever the Host header names.
		return fmt.Errorf("uses a proxy, so hostname %q must be allowed as a target too", hostname)
	}
	return nil
}

// HoldsSecret implements probe.Kind.
func (h *Settings) HoldsSecret() bool {
	for name := range h.Headers {
		if !setting.IsPublicHeader(name) {
			return true
		}
	}
	return client.HoldsSecret(&h.Client)
}

// Labels implements probe.Kind.
func (h *Settings) Labels() []string {
	labels := slices.Concat(probe.TLSLabels, []string{"phase"})
	if h.CheckRevoked {
		labels = append(labels, revocation.Labels...)
	}
	return labels
}

// Open implements probe.Kind.
func (h *Settings) Open(env *probe.Env, _ *probe.Module) probe.Prober { return h.Prober(env, nil) }
