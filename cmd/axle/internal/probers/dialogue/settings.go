package dialogue

import (
	"os"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// maxSteps keeps the number of a step small enough for a Result.
const maxSteps = 10_000

// Settings hold what the tcp and unix probers have in common.
type Settings struct {
	Steps        []Step               `yaml:"query_response,omitempty"`
	LineEnding   string               `yaml:"line_ending"` // "lf" or "crlf"
	TLS          bool                 `yaml:"tls,omitempty"`
	TLSConfig    promconfig.TLSConfig `yaml:"tls_config,omitempty"`
	CheckRevoked bool                 `yaml:"check_revoked,omitempty"`
}

// Step is one exchange of a dialogue. Its parts happen in the order of the fields.
type Step struct {
	Expect       *regexp.Regexp   `yaml:"expect,omitempty"`
	ExpectPrompt *regexp.Regexp   `yaml:"expect_prompt,omitempty"` // with its end anchors removed
	Reject       *regexp.Regexp   `yaml:"reject,omitempty"`
	Labels       []probe.Label    `yaml:"labels,omitempty"`
	ExpectBytes  string           `yaml:"expect_bytes,omitempty"`
	ReadUntil    string           `yaml:"read_until,omitempty"`
	Send         setting.Outgoing `yaml:"send,omitempty"`
	SendBytes    setting.Outgoing `yaml:"send_bytes,omitempty"`
	SecretFile   string           `yaml:"send_secret_file,omitempty"`
	SecretEnv    string           `yaml:"send_secret_env,omitempty"`
	StartTLS     bool             `yaml:"starttls,omitempty"`
}

// Pattern returns the step's expect or expect_prompt, or nil.
func (s *Step) Pattern() *regexp.Regexp {
	if s.Expect != nil {
		return s.Expect
	}
	return s.ExpectPrompt
}

// HasSecret reports whether the step sends a secret.
func (s *Step) HasSecret() bool { return s.SecretFile != "" || s.SecretEnv != "" }

// UsesTLS reports whether the dialogue shakes hands, at first or later.
func (g *Settings) UsesTLS() bool { return g.handshakes() > 0 }

func (g *Settings) handshakes() (n int) {
	if g.TLS {
		n++
	}
	for i := range g.Steps {
		if g.Steps[i].StartTLS {
			n++
		}
	}
	return n
}

// HoldsSecret implements probe.Kind.
func (g *Settings) HoldsSecret() bool {
	return slices.ContainsFunc(g.Steps, func(s Step) bool { return s.HasSecret() })
}

// Guarded implements probe.Guarded.
func (*Settings) Guarded() {}

// AdmitHostname implements probe.Kind. The name is only for TLS.
func (*Settings) AdmitHostname(string, func(string) bool) error { return nil }

// Labels implements probe.Kind.
func (g *Settings) Labels() (names []string) {
	if g.UsesTLS() {
		names = slices.Clone(probe.TLSLabels)
	}
	if g.CheckRevoked {
		names = append(names, revocation.Labels...)
	}
	for _, step := range g.Steps {
		for _, l := range step.Labels {
			names = append(names, l.Name)
		}
	}
	return names
}

// SetDefaults implements probe.Kind.
func (g *Settings) SetDefaults() { g.LineEnding = "lf" }

// Verify implements probe.Kind.
func (g *Settings) Verify(b setting.Block) {
	g.LineEnding = strings.ToLower(g.LineEnding)
	if g.LineEnding != "lf" && g.LineEnding != "crlf" {
		b.Errorf("line_ending", "line_ending must be lf or crlf, not %q", g.LineEnding)
	}
	if len(g.Steps) > maxSteps {
		b.Errorf("query_response", "a dialogue may have %d steps, and this one has %d", maxSteps, len(g.Steps))
	}
	if g.handshakes() > 1 {
		b.Errorf("query_response", "TLS begins more than once: use either tls or one starttls")
	}
	if !g.UsesTLS() && g.TLSConfig != (promconfig.TLSConfig{}) {
		b.Warnf("tls_config", "tls_config has no effect without tls or starttls")
	}
	if g.LineEnding == "crlf" && slices.ContainsFunc(g.Steps, func(s Step) bool { return strings.HasSuffix(string(s.Send), "\r") }) {
		b.Warnf("line_ending", `a send ends in "\r", and line_ending adds another`)
	}
	if g.CheckRevoked && !g.UsesTLS() {
		b.Warnf("check_revoked", "check_revoked has no effect without tls or starttls")
	}
}

// Verify implements setting.Verifier.
func (s *Step) Verify(b setting.Block) {
	b.Exclusive("expect", "expect_prompt")
	b.Exclusive("send", "send_bytes")
	b.Exclusive("send_secret_file", "send_secret_env")
	if _, set := os.LookupEnv(s.SecretEnv); s.SecretEnv != "" && !set {
		b.Warnf("send_secret_env", "the variable that send_secret_env names is not set; probes that need it will be skipped")
	}
	b.File("send_secret_file", &s.SecretFile)
	s.verifyLabels(b)
	switch {
	case s.Pattern() != nil:
		s.verifyPattern(b)
	case b.Faulty():
	case s.Reject != nil:
		b.Errorf("reject", "reject needs expect or expect_prompt in the same step, to say when to stop reading")
	case s.Labels != nil:
		b.Warnf("labels", "labels have no effect without expect in the same step")
		s.Labels = nil
	case strings.Contains(string(s.Send), "${"):
		b.Warnf("send", "${…} is sent as it stands, because this step has no expect")
	}
}

func (s *Step) verifyLabels(b setting.Block) {
	seen := map[string]bool{}
	for _, l := range s.Labels {
		if fault := probe.LabelNameFault(l.Name); fault != "" {
			b.Errorf("labels", "label %q %s", l.Name, fault)
		} else if seen[l.Name] {
			b.Errorf("labels", "label %q is there twice", l.Name)
		}
		seen[l.Name] = true
	}
}

func (s *Step) verifyPattern(b setting.Block) {
	re := s.Pattern()
	found := setting.Once(b, re, func() traits { return traitsOf(re) })
	if found.holdsLineFeed {
		b.Warnf("expect", "pattern %q holds a line end, but is tried on lines without theirs", re)
	}
	const stray = `%s has a "$" that names no group of the pattern, and expands to nothing; write "$$" for a dollar`
	if namesUnknownGroup(string(s.Send), re) {
		b.Warnf("send", stray, "send")
	}
	if slices.ContainsFunc(s.Labels, func(l probe.Label) bool { return namesUnknownGroup(l.Value, re) }) {
		b.Warnf("labels", stray, "a label")
	}
	if s.ExpectPrompt == nil {
		return
	}
	s.ExpectPrompt = found.prompt
	if found.promptErr != nil {
		b.Errorf("expect_prompt", "expect_prompt is not a valid pattern: %v", found.promptErr)
	} else if found.hasWordBoundary {
		b.Errorf("expect_prompt", `expect_prompt cannot use \b or \B, which depend on what has yet to arrive`)
	}
}
