// Package http is the prober that makes a request and judges the response.
package http

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/units"
	promconfig "github.com/prometheus/common/config"
	"golang.org/x/net/http/httpguts"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/cel"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// MaxKeptBody is the most bytes of a response that are held in memory, for patterns or as JSON.
const MaxKeptBody = 16 << 20

// Settings are those of an http module.
type Settings struct {
	Method   string            `yaml:"method"`
	Headers  setting.Headers   `yaml:"headers,omitempty"` // by canonical name
	Body     promconfig.Secret `yaml:"body,omitempty"`
	BodyFile string            `yaml:"body_file,omitempty"`

	Family               probe.Family                `yaml:",inline"`
	SkipResolveWithProxy bool                        `yaml:"skip_resolve_phase_with_proxy,omitempty"`
	Client               promconfig.HTTPClientConfig `yaml:",inline"`
	NoFollowRedirects    *bool                       `yaml:"no_follow_redirects,omitempty"` // moved into Client

	Compression            string           `yaml:"compression,omitempty"`
	BodySizeLimit          units.Base2Bytes `yaml:"body_size_limit,omitempty"` // 0: none
	ValidStatusCodes       []int            `yaml:"valid_status_codes,omitempty"`
	ValidVersions          []string         `yaml:"valid_http_versions,omitempty"`
	FailIfSSL              bool             `yaml:"fail_if_ssl,omitempty"`
	FailIfNotSSL           bool             `yaml:"fail_if_not_ssl,omitempty"`
	FailIfBodyMatches      []*regexp.Regexp `yaml:"fail_if_body_matches_regexp,omitempty"`
	FailIfBodyNotMatches   []*regexp.Regexp `yaml:"fail_if_body_not_matches_regexp,omitempty"`
	FailIfHeaderMatches    []HeaderMatch    `yaml:"fail_if_header_matches,omitempty"`
	FailIfHeaderNotMatches []HeaderMatch    `yaml:"fail_if_header_not_matches,omitempty"`

	CEL          cel.Rules `yaml:",inline"`
	HTTP3        bool      `yaml:"enable_http3,omitempty"`
	CheckRevoked bool      `yaml:"check_revoked,omitempty"`

	patternCost int // of all patterns together, for each byte
}

// HeaderMatch is a pattern for the values of one header of a response.
type HeaderMatch struct {
	Header       string         `yaml:"header"`
	Pattern      *regexp.Regexp `yaml:"regexp"`
	AllowMissing bool           `yaml:"allow_missing,omitempty"`
}

// Verify implements setting.Verifier.
func (m *HeaderMatch) Verify(b setting.Block) { b.Require("a header's rule", "header", "regexp") }

// SetDefaults implements probe.Kind.
func (h *Settings) SetDefaults() {
	h.Method = http.MethodGet
}

// Verify implements probe.Kind.
func (h *Settings) Verify(b setting.Block) {
	if h.NoFollowRedirects != nil {
		b.Warnf("no_follow_redirects", "no_follow_redirects is deprecated: write follow_redirects: %t", !*h.NoFollowRedirects)
		h.Client.FollowRedirects, h.NoFollowRedirects = !*h.NoFollowRedirects, nil
	}
	if h.SkipResolveWithProxy && !h.HasProxy() {
		b.Warnf("skip_resolve_phase_with_proxy", "skip_resolve_phase_with_proxy has no effect without a proxy")
	}
	h.verifyRequest(b)
	h.verifyRules(b)
	h.verifyVersions(b)
}

// HasProxy reports whether requests may go through a proxy.
func (h *Settings) HasProxy() bool {
	return h.Client.ProxyURL.URL != nil || h.Client.ProxyFromEnvironment
}

func (h *Settings) verifyRequest(b setting.Block) {
	b.Exclusive("body", "body_file")
	b.File("body_file", &h.BodyFile)
	if h.Method == "" {
		h.Method = http.MethodGet
	}
	if !httpguts.ValidHeaderFieldName(h.Method) { // both are tokens
		b.Errorf("method", "%q is not an HTTP method", h.Method)
	} else if upper := strings.ToUpper(h.Method); upper != h.Method {
		b.Warnf("method", "method %q is sent as written, and most servers know only %s", h.Method, upper)
	}
	lines, canonical := b.Child("headers"), make(map[string]string, len(h.Headers))
	for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(h.Headers[name]) {
			lines.Errorf(name, "header %q has a character that HTTP forbids, such as a line end", setting.ShownKey(name))
		}
		if _, twice := canonical[http.CanonicalHeaderKey(name)]; twice {
			lines.Errorf(name, "header %q is there twice", name)
		}
		canonical[http.CanonicalHeaderKey(name)] = h.Headers[name]
	}
	h.Headers = canonical
	for _, name := range []string{"Content-Length", "Transfer-Encoding", "Trailer"} {
		if _, set := canonical[name]; set {
			b.Warnf("headers", "header %s has no effect, because it follows from the body", name)
		}
	}
	if c := &h.Client; canonical["Authorization"] != "" && (c.BasicAuth != nil || c.Authorization != nil) {
		b.Warnf("headers", "the Authorization header takes the place of the module's other credentials")
	}
}

func (h *Settings) verifyRules(b setting.Block) {
	compressions := []string{"gzip", "deflate", "br", "identity"}
	h.Compression = strings.ToLower(h.Compression)
	if h.Compression != "" {
		if !slices.Contains(compressions, h.Compression) {
			b.Errorf("compression", "unknown compression %q%s", h.Compression, setting.Suggest(h.Compression, compressions))
		} else if accept := h.Headers["Accept-Encoding"]; accept != "" && !accepts(accept, h.Compression) {
			b.Errorf("compression", "compression is %s, which the Accept-Encoding header does not accept", h.Compression)
		}
	}
	h.BodySizeLimit = max(h.BodySizeLimit, 0)
	for _, pattern := range slices.Concat(h.FailIfBodyMatches, h.FailIfBodyNotMatches) {
		h.patternCost += costOf(b, pattern)
	}
	for _, rule := range slices.Concat(h.FailIfHeaderMatches, h.FailIfHeaderNotMatches) {
		h.patternCost += costOf(b, rule.Pattern)
	}
	for _, code := range h.ValidStatusCodes {
		if code < 100 || code > 999 {
			b.Warnf("valid_status_codes", "no response has status %d", code)
		}
	}
	if h.FailIfSSL && h.FailIfNotSSL {
		b.Warnf("fail_if_not_ssl", "with both fail_if_ssl and fail_if_not_ssl every probe fails")
	}
}

func (h *Settings) verifyVersions(b setting.Block) {
	versions := []string{"HTTP/1.0", "HTTP/1.1", "HTTP/2.0"}
	if h.HTTP3 {
		versions = []string{"HTTP/3.0"}
	}
	for _, v := range h.ValidVersions {
		if v == "HTTP/3.0" && !h.HTTP3 {
			b.Warnf("valid_http_versions", "no response has version %q without enable_http3", v)
		} else if !slices.Contains(versions, v) {
			b.Warnf("valid_http_versions", "no response has version %q%s", v, setting.Suggest(v, versions))
		}
	}
	if h.HTTP3 && h.HasProxy() {
		b.Warnf("enable_http3", "the proxy has no effect on HTTP/3")
	}
	if h.HTTP3 && h.Client.EnableHTTP2 && b.Has("enable_http2") {
		b.Warnf("enable_http2", "enable_http2 has no effect beside enable_http3")
	}
}

// url returns what a target stands for. HTTP/3 has only https.
func (h *Settings) url(target string) (*url.URL, error) {
	u, err := probe.URL(target, "http")
	if err == nil && h.HTTP3 {
		u.Scheme = "https"
	}
	return u, err
}

// accepts reports whether an Accept-Encoding header gives coding a weight above zero.
func accepts(header, coding string) bool {
	for item := range strings.SplitSeq(strings.ToLower(header), ",") {
		name, parameter, weighted := strings.Cut(strings.ReplaceAll(item, " ", ""), ";")
		weight, _ := strconv.ParseFloat(strings.TrimPrefix(parameter, "q="), 64)
		if (name == coding || name == "*") && (!weighted || weight > 0) {
			return true
		}
	}
	return false
}
