package probers_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

const revocationModules = `
modules:
  tcp: {prober: tcp, tcp: &checked {tls: true, tls_config: &trust {ca_file: CA}, check_revoked: true}}
  starttls: {prober: tcp, tcp: {tls_config: *trust, check_revoked: true, query_response: [{starttls: true}]}}
  unix: {prober: unix, unix: {tls: true, tls_config: {ca_file: CA, server_name: localhost}, check_revoked: true}}
  grpc: {prober: grpc, grpc: *checked}
  http: {prober: http, http: {tls_config: *trust, check_revoked: true}}
  http_fails: {prober: http, http: {tls_config: *trust, check_revoked: true, valid_status_codes: [201]}}
  http3: {prober: http, http: {tls_config: *trust, check_revoked: true, enable_http3: true, enable_http2: false}}
`

func TestRevocationSamplesAreThoseOfBlackboxExporter(t *testing.T) {
	t.Parallel()
	a := newAuthority(t)
	good, revoked := a.serve(2, "/current"), a.serve(revokedSerial, "/current")
	cases := []parityCase{
		{"tcp", good, "", probe.None}, {"tcp", revoked, "", probe.None}, {"tcp", a.serve(3), "", probe.None},
		{"tcp", a.serve(revokedSerial, "/missing", "/forged", "/current", "/stale"), "", probe.None},
		{"starttls", revoked, "", probe.None}, {"unix", a.serveSocket(revokedSerial, "/current"), "", probe.None},
		{"grpc", serveGRPC(t, a.issue(2, "/current")), "", probe.None}, {"grpc", serveGRPC(t, a.issue(revokedSerial, "/current")), "", probe.None},
		{"http", "https://" + good, "", probe.None}, {"http", "https://" + revoked, "", probe.None}, {"http", a.url + "/current", "", probe.None},
		{"http_fails", "https://" + revoked, "", probe.Status},
		{"http3", "https://" + serveHTTP3(t, a.issue(revokedSerial, "/current"), http.HandlerFunc(shop)), "", probe.None},
	}
	for _, list := range []string{"/stale", "/future", "/forged", "/garbled", "/missing", "/endless"} {
		cases = append(cases, parityCase{"tcp", a.serve(revokedSerial, list), "", probe.None})
	}
	compareWithPeer(t, strings.ReplaceAll(revocationModules, " CA", " "+a.file), cases)
}

// ofLeaf returns the value of a metric for the peer's own certificate, or -1.
func ofLeaf(t *testing.T, r probe.Result, metric string) float64 {
	for name, value := range probetest.Series(t, r) {
		if strings.HasPrefix(name, metric+"{chain_pos=0,") {
			return value
		}
	}
	return -1
}

func TestRevocationListsAreFetchedWithCare(t *testing.T) {
	t.Parallel()
	r, a := probetest.New(t, probers.Table), newAuthority(t)
	trust := "ca_file: '" + a.file + "'"
	for name, tc := range map[string]struct {
		tls     string
		lists   []string
		fetches int64
		revoked float64
	}{
		"verified":   {trust, []string{"/current"}, 1, 1},
		"unverified": {"insecure_skip_verify: true", []string{"/current"}, 0, 0},
		"too many":   {trust, append(slices.Repeat([]string{"/missing"}, 50), "/current"), 8, 0},
	} {
		a.fetches.Store(0)
		result := r.Probe("{prober: http, http: {check_revoked: true, bearer_token: t, headers: {X-Key: k}, tls_config: {"+tc.tls+"}}}",
			"https://"+a.serve(revokedSerial, tc.lists...))
		probetest.WantReason(t, result, probe.None, 0)
		available, revoked := ofLeaf(t, result, "probe_ssl_crl_available"), ofLeaf(t, result, "probe_ssl_crl_revoked")
		if a.fetches.Load() != tc.fetches || available != tc.revoked || revoked != tc.revoked || a.withCredentials.Load() > 0 {
			t.Errorf("%s: %d fetches, %d with credentials; available %v, revoked %v", name, a.fetches.Load(), a.withCredentials.Load(), available, revoked)
		}
	}
}

func TestHungRevocationListFailsNoProbe(t *testing.T) {
	t.Parallel()
	r, a := probetest.New(t, probers.Table), newAuthority(t)
	m := r.Module("{prober: tcp, tcp: {tls: true, check_revoked: true, tls_config: {ca_file: '" + a.file + "'}}}")
	result := r.Do(probe.Request{Module: m, Target: a.serve(2, "/hung"), Timeout: 2 * time.Second})
	probetest.WantReason(t, result, probe.None, 0)
	if ofLeaf(t, result, "probe_ssl_crl_available") != 0 {
		t.Errorf("got %v", probetest.Series(t, result))
	}
}
