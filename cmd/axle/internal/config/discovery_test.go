package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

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
	d := parse(t, discoveryModules+"  - {module: tcp, http_sd_configs: [{url: 'http://sd/?a'}, {url: 'http://sd/?b'}], dns_sd_configs: [{names: [x, y]}]}").Checks[0].Discovery
	if h, dns := d.HTTP[0], d.DNS[0]; h.Interval != time.Minute || !h.Client.FollowRedirects || dns.Interval != 30*time.Second || dns.Type != "SRV" {
		t.Errorf("the settings are %+v and %+v", h, dns)
	}
	var names []string
	for _, o := range d.Origins(discovery.Env{}) {
		names = append(names, o.Name)
	}
	if got := strings.Join(names, ", "); got != "http://sd/?<hidden>, http://sd/?<hidden> (2), x SRV, y SRV" {
		t.Errorf("the sources are %s", got)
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
	targets, dropped := c.Rules().Vet([]discovery.Target{
		{Address: "https://me:hunter2@198.51.100.1", Group: plain},
		{Address: "192.0.2.1", Group: plain},
		{Address: "", Group: plain},
		{Address: "192.0.2.2", Group: &discovery.Group{Hostname: "elsewhere.test"}},
		{Address: "192.0.2.3", Group: new(discovery.Group)},
	})
	if got, want := describe(targets), "https://me:hunter2@198.51.100.1 exported_target=t rack=7; 192.0.2.1 exported_target=t rack=7; 192.0.2.3 rack=1 team=x"; got != want {
		t.Errorf("kept %q, want %q", got, want)
	}
	if got := fmt.Sprint(dropped); got != `{2 target "": it is empty, or too long for an address}` {
		t.Errorf("dropped %s", got)
	}
	if !strings.Contains(targets[0].Refusal, "not in the allow_targets") || targets[1].Refusal+targets[2].Refusal != "" {
		t.Errorf("the refusals are %q, %q and %q", targets[0].Refusal, targets[1].Refusal, targets[2].Refusal)
	}
}
