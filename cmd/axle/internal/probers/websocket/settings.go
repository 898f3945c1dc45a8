package websocket

import (
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
	"golang.org/x/net/http/httpguts"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

var errTarget = errors.New("the target is not a valid ws or wss URL")

type settings struct {
	Family  probe.Family                `yaml:",inline"`
	Client  promconfig.HTTPClientConfig `yaml:"http_config,omitempty"`
	Headers map[string]header           `yaml:"headers,omitempty"`
	Steps   []step                      `yaml:"query_response,omitempty"`
}

// A header is the values of one of the handshake's. Any of them may be a credential.
type header struct {
	Values  []promconfig.Secret `yaml:"values,omitempty"`
	Secrets []promconfig.Secret `yaml:"secrets,omitempty"`
	Files   []string            `yaml:"files,omitempty"`
}

func (h *header) SetText(text string) { h.Values = []promconfig.Secret{promconfig.Secret(text)} }

// isSecret reports whether the header is a secret whatever its name.
func (h *header) isSecret() bool { return len(h.Secrets)+len(h.Files) > 0 }

func (h *header) Verify(b setting.Block) {
	for i := range h.Files {
		b.File("files", &h.Files[i])
	}
}

// A step waits for one message, if it expects one, and then sends one, if it has one.
type step struct {
	Expect *regexp.Regexp   `yaml:"expect,omitempty"`
	Send   setting.Outgoing `yaml:"send,omitempty"`
}

// OtherKeys are those of a tcp step, which blackbox_exporter takes here too.
func (*step) OtherKeys() []string { return []string{"expect_bytes", "labels", "starttls"} }

func (s *step) Verify(b setting.Block) {
	for _, key := range s.OtherKeys() {
		if b.Has(key) {
			b.Warnf(key, "%s has no effect on a WebSocket", key)
		}
	}
}

// New returns the settings of a websocket module.
func New() probe.Kind { return new(settings) }

func (*settings) SetDefaults() {}

func (s *settings) Verify(b setting.Block) {
	lines := b.Child("headers")
	invalid := func(value promconfig.Secret) bool { return !httpguts.ValidHeaderFieldValue(string(value)) }
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		h := s.Headers[name]
		if !httpguts.ValidHeaderFieldName(name) || slices.ContainsFunc(slices.Concat(h.Values, h.Secrets), invalid) {
			lines.Errorf(name, "header %q has a character that HTTP forbids, such as a line end", setting.ShownKey(name))
		}
	}
}

func (*settings) Lenient()           {}
func (*settings) Reach() probe.Reach { return probe.Network }

func (s *settings) HoldsSecret() bool {
	for name, h := range s.Headers {
		if !setting.IsPublicHeader(name) || h.isSecret() {
			return true
		}
	}
	return client.HoldsSecret(&s.Client)
}

func (*settings) Labels() []string { return append([]string{"phase"}, probe.TLSLabels...) }

func (*settings) AdmitHostname(string, func(string) bool) error { return nil }
func (*settings) IgnoresHostname()                              {}

func (*settings) Endpoint(target string) (host, port string, err error) {
	u, err := handshakeURL(target)
	if err != nil {
		return "", "", err
	}
	host, port = probe.URLEndpoint(u)
	return host, port, nil
}

// handshakeURL returns the http or https URL that opens a target's WebSocket.
func handshakeURL(target string) (*url.URL, error) {
	if scheme, rest, _ := strings.Cut(target, "://"); strings.EqualFold(scheme, "ws") || strings.EqualFold(scheme, "wss") {
		target = "http" + scheme[len("ws"):] + "://" + rest
	}
	u, err := probe.URL(target, "http")
	if err != nil {
		return nil, errTarget
	}
	return u, nil
}

func (s *settings) Open(*probe.Env, *probe.Module) probe.Prober {
	tls := probe.TLSConfig(&s.Client.TLSConfig) // While it holds the settings, no probe builds them anew.
	return probe.Func(func(r *probe.Run) error {
		if _, err := tls.Get(r); err != nil {
			return err
		}
		return s.Probe(r)
	})
}
