package config

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
)

// maxSteps keeps the number of a step small enough for a Result.
const maxSteps = 10_000

// TCP holds the settings of the tcp prober.
type TCP struct {
	_ [0]func()

	Family   Family     `yaml:",inline"`
	Source   netip.Addr `yaml:"source_ip_address,omitempty"`
	Dialogue Dialogue   `yaml:",inline"`
}

// Family says which of a name's addresses to use.
type Family struct {
	_ [0]func()

	Preferred string `yaml:"preferred_ip_protocol"` // "ip4" or "ip6"
	Fallback  bool   `yaml:"ip_protocol_fallback"`
}

// Dialogue holds what the tcp and unix probers have in common.
type Dialogue struct {
	_ [0]func()

	Steps        []Step               `yaml:"query_response,omitempty"`
	LineEnding   string               `yaml:"line_ending"` // "lf" or "crlf"
	TLS          bool                 `yaml:"tls,omitempty"`
	TLSConfig    promconfig.TLSConfig `yaml:"tls_config,omitempty"`
	CheckRevoked bool                 `yaml:"check_revoked,omitempty"`
}

// Step is one exchange of a dialogue. Its parts happen in the order of the fields.
type Step struct {
	_ [0]func()

	Expect       *regexp.Regexp `yaml:"expect,omitempty"`
	ExpectPrompt *regexp.Regexp `yaml:"expect_prompt,omitempty"` // with its end anchors removed
	Reject       *regexp.Regexp `yaml:"reject,omitempty"`
	Labels       []Label        `yaml:"labels,omitempty"`
	ExpectBytes  string         `yaml:"expect_bytes,omitempty"`
	ReadUntil    string         `yaml:"read_until,omitempty"`
	Send         Outgoing       `yaml:"send,omitempty"`
	SendBytes    Outgoing       `yaml:"send_bytes,omitempty"`
	SecretFile   string         `yaml:"send_secret_file,omitempty"`
	SecretEnv    string         `yaml:"send_secret_env,omitempty"`
	StartTLS     bool           `yaml:"starttls,omitempty"`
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

// HasSecret reports whether a step sends a secret.
func (g *Dialogue) HasSecret() bool {
	return slices.ContainsFunc(g.Steps, func(s Step) bool { return s.HasSecret() })
}

// UsesTLS reports whether the dialogue shakes hands, at first or later.
func (g *Dialogue) UsesTLS() bool { return g.handshakes() > 0 }

func (g *Dialogue) handshakes() (n int) {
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

func (t *TCP) setDefaults(d *decoder) {
	t.Family.setDefaults(d)
	t.Dialogue.setDefaults(d)
}

func (t *TCP) verify(b block) {
	t.Family.verify(b)
	t.Dialogue.verify(b)
}

func (f *Family) setDefaults(*decoder) { f.Preferred, f.Fallback = "ip6", true }

func (f *Family) verify(b block) {
	switch f.Preferred {
	case "ip4", "ip6":
	case "":
		f.Preferred = "ip6"
	default: // files that work with blackbox_exporter have "ipv4" here
		b.warnf("preferred_ip_protocol", "preferred_ip_protocol %q is neither ip4 nor ip6; it counts as ip4, as in blackbox_exporter", f.Preferred)
		f.Preferred = "ip4"
	}
}

func (g *Dialogue) setDefaults(*decoder) { g.LineEnding = "lf" }

func (g *Dialogue) verify(b block) {
	if g.LineEnding = strings.ToLower(g.LineEnding); g.LineEnding != "lf" && g.LineEnding != "crlf" {
		b.errorf("line_ending", "line_ending must be lf or crlf, not %q", g.LineEnding)
	}
	if len(g.Steps) > maxSteps {
		b.errorf("query_response", "a dialogue may have %d steps, and this one has %d", maxSteps, len(g.Steps))
	}
	if g.handshakes() > 1 {
		b.errorf("query_response", "TLS begins more than once: use either tls or one starttls")
	}
	if !g.UsesTLS() && g.TLSConfig != (promconfig.TLSConfig{}) {
		b.warnf("tls_config", "tls_config has no effect without tls or starttls")
	}
	if g.LineEnding == "crlf" && slices.ContainsFunc(g.Steps, func(s Step) bool { return strings.HasSuffix(string(s.Send), "\r") }) {
		b.warnf("line_ending", `a send ends in "\r", and line_ending adds another`)
	}
	if g.CheckRevoked {
		b.d.lack("revocation checks")
	}
}

func (s *Step) verify(b block) {
	b.exclusive("expect", "expect_prompt")
	b.exclusive("send", "send_bytes")
	b.exclusive("send_secret_file", "send_secret_env")
	if _, set := os.LookupEnv(s.SecretEnv); s.SecretEnv != "" && !set {
		b.warnf("send_secret_env", "the variable that send_secret_env names is not set; probes that need it will be skipped")
	}
	s.verifyLabels(b)
	switch {
	case s.Pattern() != nil:
		s.verifyPattern(b)
	case b.faulty():
	case s.Reject != nil:
		b.errorf("reject", "reject needs expect or expect_prompt in the same step, to say when to stop reading")
	case s.Labels != nil:
		b.warnf("labels", "labels have no effect without expect in the same step")
		s.Labels = nil
	case strings.Contains(string(s.Send), "${"):
		b.warnf("send", "${…} is sent as it stands, because this step has no expect")
	}
}

func (s *Step) verifyLabels(b block) {
	seen := map[string]bool{}
	for _, l := range s.Labels {
		if fault := labelNameFault(l.Name); fault != "" {
			b.errorf("labels", "label %q %s", l.Name, fault)
		} else if seen[l.Name] {
			b.errorf("labels", "label %q is there twice", l.Name)
		}
		seen[l.Name] = true
	}
}

func (s *Step) verifyPattern(b block) {
	re := s.Pattern()
	tree := syntaxOf(re)
	if anyPart(tree, holdsLineFeed) {
		b.warnf("expect", "pattern %q holds a line end, but is tried on lines without theirs", re)
	}
	const stray = `%s has a "$" that names no group of the pattern, and expands to nothing; write "$$" for a dollar`
	if namesUnknownGroup(string(s.Send), re) {
		b.warnf("send", stray, "send")
	}
	if slices.ContainsFunc(s.Labels, func(l Label) bool { return namesUnknownGroup(l.Value, re) }) {
		b.warnf("labels", stray, "a label")
	}
	if s.ExpectPrompt == nil {
		return
	}
	var err error
	if s.ExpectPrompt, err = withoutEndAnchors(s.ExpectPrompt); err != nil {
		b.errorf("expect_prompt", "expect_prompt is not a valid pattern: %v", err)
	} else if anyPart(tree, isWordBoundary) {
		b.errorf("expect_prompt", `expect_prompt cannot use \b or \B, which depend on what has yet to arrive`)
	}
}
