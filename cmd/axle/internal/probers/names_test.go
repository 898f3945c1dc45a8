package probers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// wideLocalhost is the only name beyond ASCII that needs no name server.
const wideLocalhost = "ｌｏｃａｌｈｏｓｔ"

func TestTargetsNameBeyondASCIIIsLookedUp(t *testing.T) {
	t.Parallel()
	r, port := newRig(t), testserver.Port(testserver.ClosedAddr(t))
	eachProber(t, subject.onNetwork, func(t *testing.T, s subject) {
		result := r.Do(probe.Request{Module: r.Module(s.module()), Target: s.at(wideLocalhost, port), Timeout: 10 * probetest.Hasty})
		if result.Reason == probe.DNS || result.Reason == probe.Parse {
			t.Errorf("%s: %s", result.Reason, result.Message())
		}
	})
}

func TestAllowTargetsTakesEitherSpellingOfAName(t *testing.T) {
	spellings := []string{"Bücher.test", "xn--bcher-kva.test"}
	eachProber(t, subject.onNetwork, func(t *testing.T, s subject) {
		for _, listed := range spellings {
			m := loadFile(t, fmt.Sprintf("modules: {m: {allow_targets: [%s], %s}", listed, s.module()[1:])).Modules["m"]
			for _, asked := range spellings {
				if err := m.Admit(s.at(asked, "1"), "", nil); err != nil {
					t.Errorf("with %s: %v", listed, err)
				}
			}
			if m.Admit(s.at("bucher.test", "1"), "", nil) == nil {
				t.Errorf("%s allows another name", listed)
			}
		}
	})
}

func TestProxyAndIssuerMayHaveNamesBeyondASCII(t *testing.T) {
	fill, r := withSecret(t, secretFile(t)), newRig(t)
	url, last := headersOf(t)
	widen := func(text string) string { return strings.Replace(text, "127.0.0.1", wideLocalhost, 1) }
	eachProber(t, subject.speaksHTTP, func(t *testing.T, s subject) {
		for settings, target := range map[string]string{
			"bearer_token: SECRET, proxy_url: '" + url + "'":                "http://127.0.0.1:1",
			"oauth2: {client_id: a, client_secret: b, token_url: 'ISSUER'}": url,
		} {
			result := r.Probe(s.module(s.inClient(widen(fill.Replace(settings)))), target)
			if !strings.Contains(last(), secret) {
				t.Errorf("%s: %s: %s", settings, result.Reason, result.Message())
			}
		}
	})
}

func TestFamilyWithoutFallbackIsKeptTo(t *testing.T) {
	r := newRig(t)
	eachProber(t, func(s subject) bool { return s.keys["ip_protocol_fallback"] != nil }, func(t *testing.T, s subject) {
		probetest.WantReason(t, r.Probe(s.module("preferred_ip_protocol: ip6, ip_protocol_fallback: false"), s.at("127.0.0.1", "1")), probe.DNS, 0)
	})
}
