package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

const discoveryModules = `modules:
  tcp: {prober: tcp}
  socket: {prober: unix}
  chips: {prober: hwmon}
  secret: {prober: tcp, tcp: {query_response: [{send_secret_env: PATH}]}}
  bmc: {prober: redfish, redfish: {username: u, password: p}}
  fenced: {prober: redfish, redfish: {username: u, password: p}, allow_targets: [192.0.2.0/24]}
checks:
`

func TestDiscoveryHasPrometheussDefaults(t *testing.T) {
	c := parse(t, discoveryModules+"  - {module: tcp, http_sd_configs: [{url: 'http://sd/?a'}, {url: 'http://sd/?b'}], dns_sd_configs: [{names: [x, y]}]}")
	var sources []string
	for _, o := range c.Checks[0].Origins(discovery.Env{}) {
		sources = append(sources, fmt.Sprint(o.Name, " every ", o.Refresh))
	}
	if got := strings.Join(sources, ", "); got != "http://sd/?<hidden> every 1m0s, http://sd/?<hidden> (2) every 1m0s, x SRV every 30s, y SRV every 30s" {
		t.Errorf("the sources are %s", got)
	}
	if shown := string(c.Redacted()); !strings.Contains(shown, "follow_redirects: true") {
		t.Errorf("the settings are %s", shown)
	}
}

func TestMistakesInDiscoveryAreErrors(t *testing.T) {
	const source = "http_sd_configs: [{url: 'http://sd'}]"
	for check, want := range map[string]string{
		"module: socket, " + source:                                                "reaches into this machine",
		"module: chips, dns_sd_configs: [{names: [x]}]":                            "cannot come from dns_sd_configs",
		"module: secret, " + source:                                                "needs allow_targets",
		"module: bmc, " + source:                                                   "needs allow_targets",
		"module: tcp, http_sd_configs: [{}]":                                       `needs "url"`,
		"module: tcp, http_sd_configs: [{url: 'sd:80/x'}]":                         "must begin with http://",
		"module: tcp, http_sd_configs: [{url: 'http://sd', refresh_interval: 0s}]": "at least 100ms",
		"module: tcp, http_sd_configs: [{url: 'http://sd', bearer_token_ref: x}]":  "unknown key",
		"module: tcp, dns_sd_configs: [{type: SRV}]":                               `needs "names"`,
		"module: tcp, dns_sd_configs: [{names: [x], type: TXT, port: 1}]":          "type must be",
		"module: tcp, dns_sd_configs: [{names: [x], type: A}]":                     `type A needs "port"`,
		"module: tcp, dns_sd_configs: [{names: [x], type: A, port: 70000}]":        "from 1 to 65535",
		"module: tcp, dns_sd_configs: [x]":                                         "must be a mapping",
	} {
		t.Run(check, func(t *testing.T) {
			_, err := Parse("axle.yml", []byte(discoveryModules+"  - {"+check+"}"), probers.Table)
			wantProblems(t, err, "9: "+want)
		})
	}
}

func TestDiscoveredTargetsMustPassTheModulesRules(t *testing.T) {
	c := parse(t, discoveryModules+"  - {module: fenced, labels: {team: x, rack: '1'}, http_sd_configs: [{url: 'http://sd'}]}").Checks[0]
	plain := &discovery.Group{Labels: probe.Labels("a b", "c", "rack", "7", "target", "t", "team", "")}
	list := c.Rules().Apply([]discovery.Target{
		{Address: "https://me:hunter2@198.51.100.1", Group: plain},
		{Address: "192.0.2.1", Group: plain},
		{Address: "", Group: plain},
		{Address: "192.0.2.3", Group: new(discovery.Group)},
	}, nil)
	targets, dropped := list.Targets, list.Dropped
	if got, want := describe(targets), "https://me:hunter2@198.51.100.1 exported_target=t rack=7; 192.0.2.1 exported_target=t rack=7; 192.0.2.3 rack=1 team=x"; got != want {
		t.Errorf("kept %q, want %q", got, want)
	}
	if got := fmt.Sprint(dropped); got != `{1 target "": its address is empty}` {
		t.Errorf("dropped %s", got)
	}
	if !strings.Contains(targets[0].Refusal, "not in the allow_targets") || targets[1].Refusal+targets[2].Refusal != "" {
		t.Errorf("the refusals are %q, %q and %q", targets[0].Refusal, targets[1].Refusal, targets[2].Refusal)
	}
}
