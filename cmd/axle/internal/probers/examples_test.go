package probers_test

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

// examples tell the tests of the rules for all probers how to use each. TestEveryProberHasAFullExample finds what one lacks.
var examples = map[string]example{
	"dns": {
		network: "udp", settings: "query_name: ten-letter.test", // The length of the label is a line end, so a web server answers.
		tls: []tlsUse{{settings: "transport_protocol: tcp, dns_over_tls: true, tls_config: TLS", beyond: "closed parse"}},
	},
	"file": {},
	"grpc": {
		network: "tcp", scheme: "http://", secrets: []string{"metadata: {x-key: [SECRET]}"},
		tls: []tlsUse{{settings: "tls: true, tls_config: TLS", beyond: "status closed parse"}},
	},
	"http": {
		network: "tcp", scheme: "http://", secrets: []string{"headers: {X-Key: SECRET}"},
		tls: []tlsUse{{settings: "tls_config: TLS", scheme: "https://"}, {settings: "enable_http2: false, tls_config: TLS", scheme: "https://"}},
	},
	"hwmon": {},
	"icmp":  {network: "icmp"},
	"json": {
		network: "tcp", scheme: "http://", settings: "values: [{metric: sensor_a, value: a, labels: {name: name}}]", secrets: []string{"headers: {X-Key: SECRET}"},
		tls: []tlsUse{{settings: "tls_config: TLS", scheme: "https://"}},
	},
	"redfish": {
		network: "tcp", scheme: "http://", secrets: []string{"username: a, password: SECRET", "username: a, password_file: FILE", "username: a, password_env: VARIABLE"},
		tls: []tlsUse{{settings: "tls_config: TLS", scheme: "https://", beyond: "parse"}},
	},
	"snmp": {
		network: "udp", givesUp: true,
		secrets: []string{
			"auth: {community: SECRET}", "auth: {community_file: FILE}", "auth: {version: 3, username: a}",
			"auth: {version: 3, username: a, security_level: authPriv, password: SECRET, priv_password_file: FILE}",
			"auth: {version: 3, username: a, security_level: authPriv, password_file: FILE, priv_password: SECRET}",
		},
	},
	"tcp":  dialogueExample("tcp"),
	"unix": dialogueExample("unix"),
	"websocket": {
		network: "tcp", scheme: "ws://", secrets: []string{"headers: {X-Key: {values: [SECRET]}}", "headers: {Origin: {secrets: [SECRET]}}", "headers: {Origin: {files: [FILE]}}"},
		tls: []tlsUse{{settings: "http_config: {tls_config: TLS}", scheme: "wss://", beyond: "status"}},
	},
}

func dialogueExample(network string) example {
	return example{
		network: network, waits: "query_response: [{expect: never}]", tls: []tlsUse{{settings: "tls: true, tls_config: TLS"}},
		secrets: []string{"query_response: [{send_secret_file: FILE}, {expect: never}]", "query_response: [{send_secret_env: VARIABLE}, {expect: never}]"},
	}
}

// An example's settings are keys of the prober's block, as they stand between braces.
type example struct {
	network  string // of its targets: tcp, udp, unix or icmp; empty for files
	scheme   string // to put before an address, if its targets are URLs
	settings string // that every module needs
	waits    string // that make it wait for an answer, if it does not anyway
	givesUp  bool   // its own settings can end a wait before the deadline
	tls      []tlsUse

	// secrets are the ways to send one, but for those of Prometheus's client settings.
	// SECRET stands for the text, FILE for a file that holds it, and VARIABLE for a variable that does.
	secrets []string
}

// A tlsUse is one way in which a prober speaks TLS.
type tlsUse struct {
	settings string // in which TLS stands for the value of tls_config
	scheme   string
	beyond   string // the reasons with which it may end once it is past the handshake of an ordinary web server
}

// A subject is a prober of the table, with its example.
type subject struct {
	example
	name  string
	keys  map[string]reflect.Type
	reach probe.Reach
}

// eachProber runs test for every prober of the table to which a rule applies.
func eachProber(t *testing.T, applies func(subject) bool, test func(*testing.T, subject)) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(probers.Table)) {
		kind := probers.Table[name]()
		if s := (subject{examples[name], name, probetest.Keys(kind), kind.Reach()}); applies(s) {
			t.Run(name, func(t *testing.T) { test(t, s) })
		}
	}
}

func always(subject) bool          { return true }
func (s subject) onNetwork() bool  { return s.reach == probe.Network }
func (s subject) onStreams() bool  { return s.network == "tcp" || s.network == "unix" }
func (s subject) takesURLs() bool  { return s.scheme != "" }
func (s subject) speaksHTTP() bool { return s.keyEndingIn("bearer_token") != "" }

func (s subject) keyEndingIn(name string) string {
	for _, path := range slices.Sorted(maps.Keys(s.keys)) {
		if strings.HasSuffix("."+path, "."+name) {
			return path
		}
	}
	return ""
}

// module returns a module with the example's settings and these.
func (s subject) module(settings ...string) string {
	settings = slices.DeleteFunc(append(settings, s.settings), func(text string) bool { return text == "" })
	return fmt.Sprintf("{prober: %s, %[1]s: {%s}}", s.name, strings.Join(settings, ", "))
}

// inClient puts keys of Prometheus's client settings where the prober has them.
func (s subject) inClient(settings string) string {
	if block, _, nested := strings.Cut(s.keyEndingIn("bearer_token"), "."); nested {
		return block + ": {" + settings + "}"
	}
	return settings
}

// at returns the target for a host and port.
func (s subject) at(host, port string) string {
	if s.network == "icmp" {
		return host
	}
	return s.scheme + host + ":" + port
}

// listenAddress returns where a test's server for a network of streams listens.
func listenAddress(t *testing.T, network string) string {
	if network == "unix" {
		return filepath.Join(t.TempDir(), "s")
	}
	return "127.0.0.1:0"
}

func TestEveryProberHasAFullExample(t *testing.T) {
	eachProber(t, always, func(t *testing.T, s subject) {
		if _, ok := examples[s.name]; !ok || (s.network == "") != (s.reach == probe.Files) {
			t.Fatal("add the prober and its network to examples")
		}
		if key := s.keyEndingIn("tls_config"); key != "" && s.tls == nil {
			t.Errorf("its example does not use %s", key)
		}
		ways := strings.Join(s.waysToSendASecret(), " ")
		for path, kind := range s.keys {
			if last := path[strings.LastIndex(path, ".")+1:]; mayBeSentSecret(path, last, kind) && !strings.Contains(ways, last+": ") {
				t.Errorf("its example does not send the secret of %s", path)
			}
		}
	})
}

func mayBeSentSecret(path, last string, kind reflect.Type) bool {
	// These go to others than the target, or nowhere. A body is hidden in pages, and is no credential.
	for _, kept := range []string{"tls_config.", "oauth2.", "proxy_", "_ref", "body"} {
		if strings.Contains(path, kept) {
			return false
		}
	}
	for kind.Kind() == reflect.Slice || kind.Kind() == reflect.Map {
		kind = kind.Elem()
	}
	return kind == reflect.TypeFor[promconfig.Secret]() ||
		slices.ContainsFunc([]string{"password", "secret", "token", "credentials", "community"}, func(word string) bool { return strings.Contains(last, word) })
}

// clientSecrets are the ways in which Prometheus's client settings send a secret, each with a header that it gives.
var clientSecrets = map[string]string{
	"basic_auth: {username: a, password: SECRET}":                           "Authorization: Basic " + basicSecret,
	"basic_auth: {username: a, password_file: FILE}":                        "Authorization: Basic " + basicSecret,
	"bearer_token: SECRET":                                                  "Authorization: Bearer " + secret,
	"bearer_token_file: FILE":                                               "Authorization: Bearer " + secret,
	"authorization: {credentials: SECRET}":                                  "Authorization: Bearer " + secret,
	"authorization: {type: T, credentials_file: FILE}":                      "Authorization: T " + secret,
	"http_headers: {X-Key: {values: [SECRET]}}":                             "X-Key: " + secret,
	"http_headers: {Origin: {secrets: [SECRET]}}":                           "Origin: " + secret,
	"http_headers: {Origin: {files: [FILE]}}":                               "Origin: " + secret,
	"oauth2: {client_id: a, client_secret_file: FILE, token_url: 'ISSUER'}": "Authorization: Bearer " + secret,
}

func (s subject) waysToSendASecret() []string {
	ways := slices.Clone(s.secrets)
	for _, way := range slices.Sorted(maps.Keys(clientSecrets)) {
		if s.speaksHTTP() {
			ways = append(ways, s.inClient(way))
		}
	}
	return ways
}

// A tlsUser is a subject, in one of its ways to speak TLS.
type tlsUser struct {
	subject subject
	tlsUse
}

func eachTLSUser(t *testing.T, applies func(subject) bool, test func(*testing.T, tlsUser)) {
	t.Helper()
	eachProber(t, func(s subject) bool { return s.tls != nil && applies(s) }, func(t *testing.T, s subject) {
		for _, use := range s.tls {
			test(t, tlsUser{s, use})
		}
	})
}

// request returns a probe of an address, with this tls_config.
func (u tlsUser) request(t *testing.T, config, address string) probe.Request {
	q := probe.Request{Module: moduleFor(t, u.subject.module(strings.Replace(u.settings, "TLS", config, 1))), Target: u.scheme + address, Timeout: probetest.Patient}
	if u.subject.network == "unix" {
		q.Hostname = "127.0.0.1"
	}
	return q
}

// network is that of the subject, but TLS needs a stream.
func (u tlsUser) network() string {
	return cmp.Or(map[string]string{"unix": "unix"}[u.subject.network], "tcp")
}
