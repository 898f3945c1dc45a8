package config

import (
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

func TestRedactedFormHoldsNoSecret(t *testing.T) {
	c := parse(t, `
modules:
  mail:
    prober: tcp
    tcp:
      tls: true
      tls_config: {cert: public, key: hunter2}
      query_response: [{send: "PASS hunter2\r"}, {send: "auth=hunter2"}, {send_bytes: "\0hunter2"}, {send: "*2\r\nhunter2"}, {send: "QUIT\r"}]
  web:
    prober: http
    http:
      body: hunter2
      headers: {cookie: hunter2, host: shown.example}
      http_headers: {prober: {values: [x]}, X-Key: {values: [hunter2], secrets: [hunter2]}, x-api-key: {values: [hunter2]}}
      proxy_url: http://me:hunter2@proxy?key=hunter2
      proxy_connect_header: {Proxy-Authorization: [hunter2]}
      oauth2: {client_id: a, client_secret: hunter2, token_url: "http://a:hunter2@b?key=hunter2", endpoint_params: {password: hunter2}}
  bmc: {prober: redfish, redfish: {username: monitor, password: hunter2}}
  socket: {prober: websocket, websocket: {http_config: {bearer_token: hunter2}, headers: {A: hunter2, B: {values: [hunter2]}}, query_response: [{send: AUTH hunter2}]}}
  call: {prober: grpc, grpc: {metadata: {authorization: [hunter2]}}}
checks:
  - {module: web, targets: ["http://me:hunter2@host/", "me:hunter2@host/", "http://me:hunter2/x@host"]}
`)
	text := string(c.Redacted()) + c.Warnings.Error()
	for _, m := range c.Modules {
		text += string(m.Redacted())
	}
	if strings.Contains(text, "hunter2") {
		t.Errorf("a secret shows in:\n%s", text)
	}
	for _, shown := range []string{"send: PASS <hidden>", "send: QUIT\n", "Host: shown.example", "username: monitor", "http://me:xxxxx@host/"} {
		if !strings.Contains(text, shown) {
			t.Errorf("%q is missing from:\n%s", shown, text)
		}
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	for _, settings := range []string{
		`{basic_auth: {password:hunter2}}`, `{basic_auth: me:hunter2}`, `{bearer_token: *hunter2}`, `{bearer_token: [hunter2]}`,
		`{bearer_token: !!int hunter2}`, `{proxy_url: "http://me:hunter2@a b"}`, `{headers: {a: "hunter2\n"}}`, `{password=hunter2}`,
		`{bearer_token: abc,hunter2}`,
	} {
		_, err := Parse("axle.yml", []byte("modules: {m: {prober: http, http: "+settings+"}}"), probers.Table)
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestSecretFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{" pa$s ", " pa$s \n", " pa$s \r\n", "\uFEFF pa$s \n\n", utf16Text(" pa$s \r\n", false)} {
		if got, err := setting.ReadSecret(folder(t, "secret", text)); got != " pa$s " {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	if _, err := setting.ReadSecret(folder(t, "secret", "\n")); err == nil {
		t.Error("an empty secret was read")
	}
}

func TestAdmit(t *testing.T) {
	c := parse(t, `
modules:
  open: {prober: tcp}
  none: {prober: tcp, allow_targets: []}
  listed: {prober: tcp, allow_targets: [10.0.0.0/8, "fd00::/8", DB.example, "*.lab.example", "192.0.2.1:25"]}
  secret: {prober: tcp, tcp: {query_response: [{send_secret_env: HOME}]}}
  socket: {prober: unix, allow_targets: [/run/a.sock]}
  bmc: {prober: redfish, allow_targets: ["bmc.example:443"], redfish: {username: a, password: b}}
  basic: {prober: redfish, redfish: {basic_auth: {username: a, password: b}}}
  vhost: {prober: http, http: {headers: {host: a.example}}}
  emptied: {prober: tcp, allow_targets: }
  direct: {prober: http, allow_targets: [a.example]}
  proxied: {prober: http, allow_targets: [a.example, b.example], http: {proxy_url: "http://proxy"}}
  file: {prober: file}
  board: {prober: hwmon}
`)
	for _, tc := range []struct {
		module, target, hostname string
		inCheck, want            bool
	}{
		{"open", "any:1", "", false, true},
		{"none", "any:1", "", false, false},
		{"listed", "10.1.2.3:1", "", false, true},
		{"listed", "[::ffff:10.1.2.3]:1", "", false, true},
		{"listed", "[fd00::1]:1", "", false, true},
		{"listed", "db.example.:1", "", false, true},
		{"listed", "a.lab.example:1", "", false, true},
		{"listed", "192.0.2.1:25", "", false, true},
		{"listed", "192.0.2.1:26", "", false, false},
		{"listed", "11.0.0.1:1", "", false, false},
		{"listed", "11.0.0.1:1", "", true, true},
		{"listed", "mylab.example:1", "", false, false},
		{"listed", "10.0.0.1.other.example:1", "", false, false},
		{"secret", "any:1", "", false, false},
		{"secret", "any:1", "", true, true},
		{"socket", "/run/a.sock", "", false, true},
		{"socket", "/run/a.sock/../b.sock", "", false, false},
		{"bmc", "bmc.example", "", false, true},
		{"bmc", "http://bmc.example", "", false, false},
		{"bmc", "https://bmc.example:443@other.example", "", false, false},
		{"bmc", "other.example/bmc.example", "", false, false},
		{"basic", "any", "", false, false},
		{"vhost", "any", "a.example", false, true},
		{"vhost", "any", "b.example", false, false},
		{"emptied", "any:1", "", false, false},
		{"bmc", "bmc.example", "other.example", false, false},
		{"direct", "a.example", "other.example", false, true},
		{"proxied", "a.example", "b.example", false, true},
		{"proxied", "a.example", "other.example", false, false},
		{"proxied", "c.example", "other.example", true, false},
		{"file", "/a", "", true, false},
		{"board", "/a", "", true, false},
	} {
		if err := c.Modules[tc.module].Admit(tc.target, tc.hostname, func() bool { return tc.inCheck }); (err == nil) != tc.want {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}
