package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probers/http"

	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// folder writes files, given as names and contents in turn, and returns the path of the first.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		write(t, filepath.Join(dir, files[i]), files[i+1])
	}
	return filepath.Join(dir, files[0])
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, text string) *Config {
	t.Helper()
	c, err := Parse("axle.yml", []byte(text), probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func settingsOf(m *Module) *http.Settings {
	s, _ := m.Kind.(*http.Settings)
	return s
}

// wantProblems checks that each problem has the "line: part of the message" that is given for it.
func wantProblems(t *testing.T, got error, want ...string) {
	t.Helper()
	problems, _ := errors.AsType[setting.Problems](got)
	if len(problems) != len(want) {
		t.Fatalf("got %d problems, want %d:\n%v", len(problems), len(want), got)
	}
	for i, p := range problems {
		line, part, _ := strings.Cut(want[i], ": ")
		if fmt.Sprint(p.Line) != line || !strings.Contains(p.Message, part) {
			t.Errorf("got %v, want %s", p, want[i])
		}
	}
}

func TestEveryErrorIsListedAtOnceWithItsLine(t *testing.T) {
	_, err := Parse("axle.yml", []byte(`modules:
  mail:
    prober: tcp
    timeout: 5
    tcp:
      tls: maybe
      tls_config: {ca_flie: ca.pem, min_version: TLS9}
      query_response:
        - expect: '(unclosed'
        - sned: QUIT
  web:
    prober: htp
  api:
    prober: http
    http:
      valid_status_codes: [200, ok]
      bearer_token: a
      basic_auth: {username: b}
checks:
  - {name: a, module: mial, targets: [x]}
  - {name: a, module: api, every: 10us, targets: [x]}
`), probers.Table)
	wantProblems(t, err,
		`4: timeout must be a duration`, `6: tls must be true or false, not "maybe"`,
		`7: did you mean "ca_file"?`, `7: min_version must be TLS10`, `9: missing closing )`, `10: did you mean "send"?`,
		`12: did you mean "http"?`, `16: a whole number, not "ok"`, `16: at most one of basic_auth`,
		`20: did you mean "mail"?`, `21: every must be at least 1ms`, `21: line 20 is also named "a"`)
	if first, _, _ := strings.Cut(err.Error(), "\n"); !strings.HasPrefix(first, "axle.yml:4: ") {
		t.Errorf("the first line is %q", first)
	}
}

func TestBadModuleIsAnError(t *testing.T) {
	for module, want := range map[string]string{
		``:                            `"m" is empty`,
		`tcp`:                         `must be a mapping, not a single value`,
		`{timeout: 1s}`:               `needs "prober"`,
		`{prober: tcp, prober: http}`: `already set on line 1`,
		`{prober: tcp, timeout: -1s}`: `must be a duration`,
		`{prober: tcp, allow_targets: [10.0.0.0/33]}`:                                       `not a host`,
		`{prober: tcp, tcp: {line_ending: cr}}`:                                             `lf or crlf`,
		`{prober: tcp, tcp: {source_ip_address: here}}`:                                     `an IP address`,
		`{prober: tcp, tcp: {tls: true, query_response: [{starttls: true}]}}`:               `more than once`,
		`{prober: tcp, tcp: {tls: true, tls_config: {cert: x}}}`:                            `key or key_file`,
		`{prober: tcp, tcp: {query_response: [{reject: x}]}}`:                               `reject needs expect`,
		`{prober: tcp, tcp: {query_response: [{send: a, send_bytes: b}]}}`:                  `not both`,
		`{prober: tcp, tcp: {query_response: [{expect_prompt: 'a\b'}]}}`:                    `cannot use \b`,
		`{prober: tcp, tcp: {query_response: [{expect: a, labels: [{name: a-b}]}]}}`:        `letters, digits`,
		`{prober: unix, unix: {source_ip_address: "::1"}}`:                                  `unknown key`,
		`{prober: http, http: {body: a, body_file: b}}`:                                     `not both`,
		`{prober: http, http: {method: "GET /"}}`:                                           `not an HTTP method`,
		`{prober: http, http: {compression: zip}}`:                                          `did you mean "gzip"?`,
		`{prober: http, http: {compression: gzip, headers: {accept-encoding: "gzip;q=0"}}}`: `does not accept`,
		`{prober: http, http: {headers: {a: "x\ny"}}}`:                                      `HTTP forbids`,
		`{prober: http, http: {http_headers: {Host: {values: [a]}}}}`:                       `not allowed`,
		`{prober: http, http: {body_size_limit: big}}`:                                      `a size`,
		`{prober: http, http: {valid_status_codes: [200.5]}}`:                               `whole number`,
		`{prober: http, http: {fail_if_header_matches: [{header: a}]}}`:                     `needs "regexp"`,
		`{prober: json}`: `needs "values"`,
		`{prober: json, json: {values: [{metric: a}]}}`:                                                    `needs "value"`,
		`{prober: json, json: {values: [{metric: a, each: b}]}}`:                                           `each needs labels`,
		`{prober: json, json: {values: [{metric: axle_a, value: b}]}}`:                                     `kept for axle's own`,
		`{prober: json, json: {values: [{metric: a, value: b, labels: {target: c}}]}}`:                     `one that axle sets`,
		`{prober: json, json: {values: [{metric: a, value: b, help: x}, {metric: a, value: c, help: y}]}}`: `two different help`,
		`{prober: file, file: {scale: 0}}`:                                                                 `scale of 0`,
		`{prober: file, file: {scale: .nan}}`:                                                              `a number`,
		`{prober: file, file: {map: {good: 1, bad: }}}`:                                                    `"bad" is empty`,
		`{prober: file, file: {metric: up}}`:                                                               `Prometheus adds`,
		`{prober: file, file: {metric: scrape_duration_seconds}}`:                                          `Prometheus adds`,
		`{prober: tcp, tcp: {query_response: [{send: Hello, world}]}}`:                                     `a comma`,
		`{prober: redfish, redfish: {username: a}}`:                                                        `both username and`,
	} {
		t.Run(module, func(t *testing.T) {
			_, err := Parse("axle.yml", []byte("modules: {m: "+module+"}"), probers.Table)
			wantProblems(t, err, "1: "+want)
		})
	}
}

func TestBadCheckIsAnError(t *testing.T) {
	for check, want := range map[string]string{
		`{targets: [a]}`:                                `needs "module"`,
		`{module: m}`:                                   `needs "targets" or "target_files"`,
		`{module: ping, targets: [a]}`:                  `has a mistake on line 1`,
		`{module: m, targets: a}`:                       `must be a list`,
		`{module: m, targets: [a], fall: 0}`:            `at least 1`,
		`{module: m, targets: [a], every: soon}`:        `must be a duration`,
		`{module: m, targets: [a], labels: {check: x}}`: `one that axle sets`,
		`{module: m, targets: [a], labels: {phase: x}}`: `one that axle sets`,
		`{module: m, targets: [a], labels: {__a: x}}`:   `two underscores`,
		`{module: m, target_files: [none.json]}`:        `target file "none.json"`,
		`{module: m, target_files: [.]}`:                `not a regular file`,
		`{module: m, target_files: ["[.json"]}`:         `not a valid pattern`,
	} {
		t.Run(check, func(t *testing.T) {
			_, err := Parse("axle.yml", []byte("modules: {m: {prober: http}, ping: {prober: dns}}\nchecks: ["+check+"]"), probers.Table)
			wantProblems(t, err, "2: "+want)
		})
	}
}

func TestNoSettingIsSilentlyIgnored(t *testing.T) {
	for module, want := range map[string]string{
		`{prober: dns, dns: {query_name: a, tls_config: {server_name: a}}}`:                   `no effect without dns_over_tls`,
		`{prober: http, http: {enable_http3: true, proxy_url: "http://a"}}`:                   `no effect on HTTP/3`,
		`{prober: http, http: {basic_auth: {password_ref: a}}}`:                               `needs a secret manager`,
		`{prober: tcp, tcp: {check_revoked: true}}`:                                           `no effect without tls or starttls`,
		`{prober: http, http: {method: get}}`:                                                 `sent as written`,
		`{prober: redfish, redfish: {username: a, password: '${PW}'}}`:                        `sent as written`,
		`{prober: tcp, http: {method: POST}}`:                                                 `http settings have no effect`,
		`{prober: file, file: {metric: sensor_healthy, help: a}}`:                             `help has no effect`,
		`{prober: tcp, http: {enable_http3: true}}`:                                           `http settings have no effect`,
		`{prober: file, allow_targets: [/a]}`:                                                 `allow_targets has no effect`,
		`{prober: tcp, tcp: {tls_config: {server_name: a}}}`:                                  `no effect without tls`,
		`{prober: tcp, tcp: {preferred_ip_protocol: ipv6}}`:                                   `counts as ip4`,
		`{prober: tcp, tcp: {query_response: [{expect: '^+OK'}]}}`:                            `repeats an anchor`,
		`{prober: tcp, tcp: {query_response: [{expect: 'OK\r\n'}]}}`:                          `holds a line end`,
		`{prober: tcp, tcp: {query_response: [{expect: a, send: pa$word}]}}`:                  `names no group`,
		`{prober: tcp, tcp: {query_response: [{send: "${1}"}]}}`:                              `as it stands`,
		`{prober: tcp, tcp: {query_response: [{labels: [{name: a}]}]}}`:                       `no effect without expect`,
		`{prober: tcp, tcp: {query_response: [{send_secret_file: none}]}}`:                    `does not exist`,
		`{prober: tcp, tcp: {query_response: [{send_secret_env: AXLE_NONE}]}}`:                `is not set`,
		`{prober: http, http: {no_follow_redirects: true}}`:                                   `follow_redirects: false`,
		`{prober: http, http: {valid_http_versions: [HTTP/2]}}`:                               `did you mean "HTTP/2.0"?`,
		`{prober: tcp, allow_targets: }`:                                                      `allows no target`,
		`{prober: tcp, allow_targets: [/a.sock]}`:                                             `is no target of the tcp prober`,
		`{prober: unix, allow_targets: [10.0.0.0/8]}`:                                         `is no target of the unix prober`,
		`{prober: tcp, tcp: {query_response: [{expect: null}]}}`:                              `expect has no value`,
		`{prober: tcp, tcp: {query_response: [{send: ~}]}}`:                                   `send has no value`,
		`{prober: http, http: {fail_if_body_matches_regexp: [null]}}`:                         `has no value`,
		`{prober: http, http: {bearer_token: !env TOKEN}}`:                                    `takes for a tag`,
		`{prober: http, http: {headers: {Accept: a/b, c}}}`:                                   `a comma`,
		`{prober: http, http: {headers: {content-length: "1"}}}`:                              `Content-Length has no effect`,
		`{prober: http, http: {headers: {authorization: a}, bearer_token: b}}`:                `takes the place`,
		`{prober: http, http: {tls_config: {ca: nonsense}}}`:                                  `cannot be used`,
		`{prober: http, http: {tls_config: {ca_file: doc.go}}}`:                               `cannot be used`,
		`{prober: http, http: {body_file: .}}`:                                                `is a folder`,
		`{prober: http, http: {oauth2: {client_id: a, token_url: b, grant_type: password}}}`:  `counts as client_credentials`,
		`{prober: http, http: {oauth2: {client_id: a, token_url: b, audience: c}}}`:           `audience has no effect`,
		`{prober: tcp, tcp: {query_response: [{expect: a, labels: [{name: b, value: $1}]}]}}`: `names no group`,
		`{prober: json, json: {body_size_limit: 1GB, values: [{metric: a, value: b}]}}`:       `16 MiB`,
		`{prober: json, json: {values: [{metric: a, value: b, labels: {c: '@key'}}]}}`:        `without each`,
		`{prober: json, json: {values: [{metric: a, value: $.b}]}}`:                           `JSONPath`,
	} {
		t.Run(module, func(t *testing.T) {
			c := parse(t, "modules: {m: "+module+"}")
			wantProblems(t, c.Warnings, "1: "+want)
			if refused := c.Modules["m"].Admit("a:1", "", nil) != nil; strings.HasPrefix(want, "needs") && !refused {
				t.Error("/probe would run the module")
			}
		})
	}
}

func TestDefaults(t *testing.T) {
	c := parse(t, `
modules:
  bare: {prober: http}
  set: {prober: http, timeout: 1d, http: {method: POST}}
  tcp: {prober: tcp, tcp: }
  bmc: {prober: redfish}
checks:
  - {module: bare, targets: [a]}
  - {module: set, targets: [a]}
  - {module: tcp, every: 2s, targets: ['a:1']}
  - {module: bmc, every: 5m, targets: [a]}
`)
	for _, name := range []string{"bare", "set"} {
		if h := settingsOf(c.Modules[name]); !h.Client.FollowRedirects || !h.Client.EnableHTTP2 || !h.Family.Fallback || h.Family.Preferred != "ip6" {
			t.Errorf("%s has %+v", name, h)
		}
	}
	for i, want := range []time.Duration{10 * time.Second, 24 * time.Hour, 2 * time.Second, 2 * time.Minute} {
		if check := c.Checks[i]; check.Timeout != want || check.Name != check.Module.Name || check.Fall != 1 || check.Rise != 1 {
			t.Errorf("got %+v, want a timeout of %v", check, want)
		}
	}
	wantProblems(t, c.Warnings)
}

func TestDigestChangesOnlyWithTheModule(t *testing.T) {
	digest := func(modules string) string { return parse(t, "modules: {"+modules+"}").Modules["m"].Digest }
	first := digest(`m: {prober: redfish, redfish: {username: a, password: b}}`)
	if first != digest(`a: {prober: tcp}, m: {redfish: {password: 'b', username: a}, prober: redfish}`) {
		t.Error("order, quotes or another module changed the digest")
	}
	if first == digest(`m: {prober: redfish, redfish: {username: a, password: c}}`) {
		t.Error("a new password left the digest as it was")
	}
}

func TestFilesAreFoundBesideTheConfigurationAndThenInTheWorkingFolder(t *testing.T) {
	path := folder(t, "axle.yml", `modules: {m: {prober: http, http: {
		body_file: both, bearer_token_file: here, http_headers: {A: {files: [both]}}}}}`, "both", "x")
	t.Chdir(filepath.Dir(folder(t, "both", "x", "here", "x")))
	c, err := Load(path, probers.Table)
	if err != nil {
		t.Fatal(err)
	}
	h, beside := settingsOf(c.Modules["m"]), filepath.Join(filepath.Dir(path), "both")
	if h.BodyFile != beside || h.Client.HTTPHeaders.Headers["A"].Files[0] != beside || h.Client.Authorization.CredentialsFile != "here" {
		t.Errorf("got %s", c.Redacted())
	}
}

func TestOversizedInputIsRefused(t *testing.T) {
	path := folder(t, "axle.yml", "")
	if err := os.Truncate(path, setting.MaxFileSize+1); err != nil {
		t.Fatal(err)
	}
	_, err := Load(path, probers.Table)
	wantProblems(t, err, "0: limit of 64 MiB")

	_, err = Parse("axle.yml", []byte("modules: &a {<<: *a}"), probers.Table)
	wantProblems(t, err, "1: in a circle")

	laughs := "modules:\n  m0: &m0 {prober: tcp}\n"
	for i := 1; i < 30; i++ {
		laughs += fmt.Sprintf("  m%d: &m%d {<<: [*m%d, *m%[3]d, *m%[3]d]}\n", i, i, i-1)
	}
	_, err = Parse("axle.yml", []byte(laughs), probers.Table)
	if err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %v", err)
	}
}
