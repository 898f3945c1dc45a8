package probers_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/testserver"
)

const (
	secret      = "hunter2-hunter2"
	basicSecret = "YTpodW50ZXIyLWh1bnRlcjI=" // with the user a
)

// withSecret returns what fills in the ways to send a secret. Its OAuth 2 server gives the secret as a token.
func withSecret(t *testing.T, file string) *strings.Replacer {
	t.Setenv("AXLE_TEST_SECRET", secret)
	issuer := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": %q}`, secret)
	})
	return strings.NewReplacer("SECRET", secret, "FILE", "'"+file+"'", "VARIABLE", "AXLE_TEST_SECRET", "ISSUER", issuer)
}

func secretFile(t *testing.T) string { return probetest.TempFile(t, "secret", secret+"\n") }

func wantNoSecret(t *testing.T, where, text string) {
	t.Helper()
	if strings.Contains(text, "hunter2") || strings.Contains(text, basicSecret) {
		t.Errorf("%s: a secret shows in:\n%s", where, text)
	}
}

// shownOf returns all that pages, metrics and axle check can show of a result.
func shownOf(t *testing.T, r probe.Result) string {
	return fmt.Sprintln(r.Why(), probetest.Text(r.Transcript.Lines()), probetest.Series(t, r))
}

// loadFile loads a configuration, with these values of --allow-targets.
func loadFile(t *testing.T, text string, flag ...string) *config.Config {
	t.Helper()
	c, err := config.Parse("axle.yml", []byte(text), probers.Table)
	var list config.AllowList
	for i := 0; i < len(flag) && err == nil; i++ {
		err = list.Set(flag[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	c.SetFallback(list)
	return c
}

func TestSecretGoesOnlyWhereTheFileSays(t *testing.T) {
	fill := withSecret(t, secretFile(t))
	eachProber(t, func(s subject) bool { return s.reach != probe.Files }, func(t *testing.T, s subject) {
		target, item := s.at("a.test", "1"), "a.test"
		if s.reach == probe.Socket {
			target, item = "/run/a", "/run/a"
		}
		want := func(admitted bool, module string, flag ...string) *config.Config {
			t.Helper()
			c := loadFile(t, "modules: {m: "+module+"}", flag...)
			m := c.Modules["m"]
			if err := m.Admit(target, "", nil); (err == nil) != admitted || (m.Refusal(target) == "") != admitted {
				t.Errorf("%s, with %q: got %v, want it admitted: %t", module, flag, err, admitted)
			}
			return c
		}
		want(true, s.module())
		want(true, s.module(), "other.test")
		for _, way := range s.waysToSendASecret() {
			module := s.module(fill.Replace(way))
			c := want(false, module)
			if err := c.Modules["m"].Admit(target, "", func() bool { return true }); err != nil || !strings.Contains(c.Warnings.Error(), "allow_targets") {
				t.Errorf("%s: a check's target gets %v, and the warnings are: %v", way, err, c.Warnings)
			}
			wantNoSecret(t, way, string(c.Redacted())+c.Warnings.Error())
			// These were restricted before there was a flag.
			opens := s.name != "redfish" && !strings.Contains(way, "send_secret_")
			want(opens, module, "*")
			want(opens, module, "other.test", "a.test")
			want(false, module, "other.test")
			want(true, "{allow_targets: ["+item+"], "+module[1:])
			want(false, "{allow_targets: [], "+module[1:], "*")
		}
	})
}

func TestRefusedTargetIsSentNothing(t *testing.T) {
	eachProber(t, subject.onStreams, func(t *testing.T, s subject) {
		address := probetest.ServeOn(t, s.network, listenAddress(t, s.network), func(net.Conn) { t.Error("it connected") })
		result := newRig(t).Do(probe.Request{Module: moduleFor(t, s.module()), Target: s.scheme + address, Refusal: "why", Timeout: probetest.Patient})
		if _, judged := probetest.Series(t, result)["probe_success"]; result.Reason != probe.NotAllowed || result.Message() != "why" || judged {
			t.Errorf("got %s: %s", result.Reason, result.Message())
		}
	})
}

// headersOf returns a web server that keeps the header of its last request.
func headersOf(t *testing.T) (url string, last func() string) {
	var seen atomic.Value
	seen.Store("")
	url = probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		var text strings.Builder
		_ = r.Header.Write(&text)
		seen.Store(text.String())
		w.WriteHeader(http.StatusTeapot)
	})
	return url, func() string { return seen.Swap("").(string) }
}

func TestClientSettingsSendTheirCredentials(t *testing.T) {
	fill, r := withSecret(t, secretFile(t)), newRig(t)
	url, last := headersOf(t)
	eachProber(t, subject.speaksHTTP, func(t *testing.T, s subject) {
		for way, header := range clientSecrets {
			r.Probe(s.module(s.inClient(fill.Replace(way))), url)
			if got := last(); !strings.Contains(got, header+"\r\n") {
				t.Errorf("%s sent:\n%s", way, got)
			}
		}
	})
}

// savedOnWindows returns text as Notepad and PowerShell write it.
func savedOnWindows(t *testing.T, text string) (files []string) {
	for _, encoding := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		saved, err := encoding.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, probetest.TempFile(t, "saved", saved))
	}
	return files
}

func TestSecretsFileThatWindowsSavedGivesTheSameSecret(t *testing.T) {
	r := newRig(t)
	url, last := headersOf(t)
	for _, file := range savedOnWindows(t, secret+"\n") {
		fill := withSecret(t, file)
		eachProber(t, subject.speaksHTTP, func(t *testing.T, s subject) {
			for way, header := range clientSecrets {
				if !strings.Contains(way, "FILE") {
					continue
				}
				r.Probe(s.module(s.inClient(fill.Replace(way))), url)
				if got := last(); !strings.Contains(got, header+"\r\n") {
					t.Errorf("%s sent %q", way, got)
				}
			}
		})
	}
}

func TestCertificatesThatWindowsSavedAreUsed(t *testing.T) {
	cert, r := testserver.NewCert(t, testserver.CertOptions{}), newRig(t)
	text, err := os.ReadFile(cert.CAFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range savedOnWindows(t, string(text)) {
		trust := fmt.Sprintf("{ca_file: %q}", file)
		if c := loadFile(t, "modules: {m: {prober: http, http: {tls_config: "+trust+"}}}"); len(c.Warnings) > 0 {
			t.Error(c.Warnings)
		}
		eachTLSUser(t, always, func(t *testing.T, u tlsUser) {
			u.wantThrough(t, r.Do(u.request(t, trust, u.secureWeb(t, cert.ServerTLS()))))
		})
	}
}

func TestRedirectThroughAProxyToAnotherHostGetsNoCredentials(t *testing.T) {
	r := newRig(t)
	for _, host := range []string{"b.test", "sub.a.test", "."} {
		proxy := probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Host == "a.test" {
				http.Redirect(w, r, "http://"+host+"/", http.StatusFound)
			} else {
				wantNoSecret(t, host, fmt.Sprint(r.Header))
			}
		})
		module := fmt.Sprintf("{prober: http, http: {bearer_token: %s, proxy_url: '%s', skip_resolve_phase_with_proxy: true}}", secret, proxy)
		probetest.WantSeries(t, r.Probe(module, "a.test"), map[string]float64{"probe_success": 1, "probe_http_redirects": 1})
	}
}

// redirecting returns an https server that sends every request on to url.
func redirecting(t *testing.T, url string) string {
	server := httptest.NewTLSServer(http.RedirectHandler(url, http.StatusTemporaryRedirect))
	t.Cleanup(server.Close)
	return server.URL
}

const trustAll = "tls_config: {insecure_skip_verify: true}"

func TestRedirectOutOfTLSGetsNoCredentials(t *testing.T) {
	fill, r := withSecret(t, secretFile(t)), newRig(t)
	inClear, last := headersOf(t)
	target := redirecting(t, inClear)
	eachProber(t, subject.speaksHTTP, func(t *testing.T, s subject) {
		for way := range clientSecrets {
			r.Probe(s.module(s.inClient(trustAll+", "+fill.Replace(way))), target)
			wantNoSecret(t, way, last())
		}
		r.Probe(s.module(s.inClient(trustAll)), strings.Replace(target, "//", "//a:"+secret+"@", 1)+"?token="+secret)
		wantNoSecret(t, "the target's own", last())

		r.Probe(s.module(s.inClient(fmt.Sprintf("oauth2: {client_id: a, client_secret: %s, token_url: '%s', %s}", secret, target, trustAll))), inClear)
		if got := last(); got != "" {
			t.Errorf("the request for a token went on in clear:\n%s", got)
		}
	})
	probetest.WantReason(t, r.Probe("{prober: http, http: {valid_status_codes: [418], "+trustAll+"}}", target), probe.None, 0)
	probetest.WantReason(t, r.Probe("{prober: http, http: {method: POST, body: a, "+trustAll+"}}", target), probe.TLS, 0)
}

// parrot answers with each line of a request that holds a secret, and so with nothing that makes sense.
func parrot(conn net.Conn) {
	for lines := bufio.NewScanner(conn); lines.Scan() && len(lines.Bytes()) > 0; {
		if line := lines.Bytes(); bytes.Contains(line, []byte("hunter2")) || bytes.Contains(line, []byte(basicSecret)) {
			fmt.Fprintf(conn, "%s\r\n\r\n", bytes.ReplaceAll(line, []byte(" "), []byte("_")))
			break
		}
	}
	_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}

func TestSecretThatTheTargetRepeatsIsNotShown(t *testing.T) {
	fill, r := withSecret(t, secretFile(t)), newRig(t)
	eachProber(t, subject.onStreams, func(t *testing.T, s subject) {
		address := probetest.ServeOn(t, s.network, listenAddress(t, s.network), parrot)
		for _, way := range s.waysToSendASecret() {
			wantNoSecret(t, way, shownOf(t, r.Probe(s.module(fill.Replace(way)), s.scheme+address)))
		}
	})
}

func TestSecretInATargetIsNotShown(t *testing.T) {
	r := newRig(t)
	eachProber(t, subject.takesURLs, func(t *testing.T, s subject) {
		for _, address := range []string{probetest.Serve(t, parrot), testserver.ClosedAddr(t), "[:"} {
			for _, target := range []string{secret + "@" + address, "a:" + secret + "@" + address, address + "/?api_key=" + secret} {
				wantNoSecret(t, target, shownOf(t, r.Probe(s.module(), s.scheme+target)))
				c := loadFile(t, fmt.Sprintf("modules: {m: {allow_targets: [], %s}\nchecks: [{module: m, targets: [%q]}]", s.module()[1:], s.scheme+target))
				wantNoSecret(t, target, fmt.Sprint(string(c.Redacted()), c.Warnings, c.Modules["m"].Admit(s.scheme+target, "", nil)))
			}
		}
	})
}

func TestUnreadableFileOfTheModuleIsThePollersOwnTrouble(t *testing.T) {
	fill, r := withSecret(t, "missing.txt"), newRig(t)
	bmc := strings.TrimPrefix(probetest.Web(t, fakebmc.New(fakebmc.Options{}).ServeHTTP), "http://")
	want := func(t *testing.T, what string, result probe.Result) {
		t.Helper()
		if _, judged := probetest.Series(t, result)["probe_success"]; result.Reason != probe.Local || judged || !strings.Contains(result.Message(), "missing.txt") {
			t.Errorf("%s: %s: %s", what, result.Reason, result.Message())
		}
	}
	eachProber(t, always, func(t *testing.T, s subject) {
		ways := s.waysToSendASecret()
		if s.keys["body_file"] != nil {
			ways = append(ways, "body_file: FILE")
		}
		for _, way := range ways {
			if strings.Contains(way, "FILE") {
				want(t, way, r.Probe(s.module(fill.Replace(way)), s.scheme+bmc))
			}
		}
	})
	eachTLSUser(t, always, func(t *testing.T, u tlsUser) { want(t, u.settings, r.Do(u.request(t, "{ca_file: missing.txt}", bmc))) })
}

func TestMistakeThatAJSONModuleMayHoldDoesNotFailItsFile(t *testing.T) {
	s := subject{name: "json", example: examples["json"]}
	for _, mistake := range []string{"bearer_token: a, basic_auth: {username: a}", "fail_if_body_json_matches_cel: 'body.a =='"} {
		if c := loadFile(t, "modules: {m: "+s.module(mistake)+"}\nchecks: [{module: m, targets: [a.test]}]"); len(c.Warnings) != 1 {
			t.Errorf("%s: the warnings are %v", mistake, c.Warnings)
		}
	}
	r, target := newRig(t), probetest.Answering(t, `{"a": 1}`)
	probetest.WantReason(t, r.Probe(s.module("fail_if_body_json_matches_cel: 'body.a =='"), target), probe.Local, 0)
	probetest.WantReason(t, r.Probe(s.module("fail_if_body_json_matches_cel: 'body.a == 1'"), target), probe.Rejected, 0)
}
