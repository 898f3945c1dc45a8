package snmp_test

import (
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/fakeagent"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/mib"
)

func TestMistakesInAModuleAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		"modules: [if_mib]":                       "unknown SNMP module \"if_mib\"; without --snmp.config.file there is only interfaces and system",
		"modules: []":                             "modules is empty",
		"auth: private":                           "unknown SNMP auth \"private\"",
		"auth: {version: 2c}":                     "version must be a whole number",
		"auth: {version: 4}":                      "version must be 1, 2 or 3",
		"auth: {version: 3}":                      "needs \"username\"",
		"auth: {comunity: a}":                     "unknown key \"comunity\"",
		"auth: {community: a, community_file: b}": "not both",
		"auth: {version: 3, username: a, security_level: authpriv}":   "one of noAuthNoPriv, authNoPriv, authPriv",
		"auth: {version: 3, username: a, security_level: authNoPriv}": "needs \"password\"",
		strings.Replace(userAuth, "AES", "AES128", 1):                 "one of AES, AES192, AES192C, AES256, AES256C, DES",
		strings.Replace(userAuth, "SHA", "SHA-256", 1):                "one of MD5, SHA, SHA224",
	} {
		if _, err := config.Parse("axle.yml", []byte("modules: {m: "+module(settings)+"}"), builtIn); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

func TestLikelyMistakesGetAWarning(t *testing.T) {
	for _, c := range [][3]string{
		{"", "every: 5m", ""},
		{"", "schedule: '*/5 * * * *'", ""},
		{"", "fail_if: [{metric: ifInErrors, above: 1}]", ""},
		{"", "every: 301s", "five minutes"},
		{"", "schedule: '*/2 8-17 * * *'", "five minutes"},
		{"", "fail_if: [{metric: ifInError, above: 1}]", "ifInError"},
		{"", "fail_if: [{metric: probe_duration_seconds, above: 1}]", ""},
		{"auth: {username: a}", "", "no effect without version: 3"},
		{"auth: {version: 3, username: a, password: in-vain}", "", "no effect at security_level noAuthNoPriv"},
		{"auth: {version: 3, username: '${NAME}'}", "", "--config.expand-environment-variables"},
	} {
		loaded, err := config.Parse("axle.yml", []byte("modules: {m: "+module(c[0])+"}\nchecks: [{module: m, targets: [192.0.2.1], "+c[1]+"}]"), builtIn)
		if err != nil {
			t.Fatal(err)
		}
		if got := loaded.Warnings.Error(); (got == "") != (c[2] == "") || !strings.Contains(got, c[2]) {
			t.Errorf("%q: the warnings are %q", c, got)
		}
	}
}

func TestMistakesInTheExportersFilesAreNamed(t *testing.T) {
	first := probetest.TempFile(t, "first.yml", "auths: {a: {}}\nmodules: {m: {}}")
	for text, want := range map[string]string{
		"auths: {a: {}}":                                         "auth \"a\" is also in " + filepath.Clean(first),
		"modules: {m: {}}":                                       "module \"m\" is also in",
		"modules: {n: {walk: [ifTable]}}":                        "\"ifTable\" is not an OID in numbers",
		"modules: {n: {metrics: [{name: a}]}}":                   "needs \"oid\"",
		"modules: {n: {timeout: 0s}}":                            "more than 0",
		"if_mib: {walk: [1.3.6]}":                                "unknown key \"if_mib\"",
		"auths: {b: hunter2}":                                    "must be a mapping",
		"modules: {n: {filters: [{oid: 1.3.6, values: ['(']}]}}": "not a valid pattern",
	} {
		_, _, err := snmp.Load(snmp.Options{Files: []string{first, probetest.TempFile(t, "second.yml", text)}})
		if err == nil || !strings.Contains(err.Error(), "second.yml:1: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	if _, _, err := snmp.Load(snmp.Options{Files: []string{first + ".missing"}}); err == nil {
		t.Error("a missing file passed")
	}
	if _, warnings, err := snmp.Load(snmp.Options{Files: []string{first, first, first + ".*"}}); err != nil || len(warnings) != 1 {
		t.Errorf("one file twice, and a pattern without files: %v, %v", warnings, err)
	}
}

func TestFileAsEditorsSaveItGivesTheSameModule(t *testing.T) {
	const text = "modules:\n  m:\n    walk:\n    - 1.3.6.1.2.1.1\n"
	digest := func(text string) string {
		return probetest.Module(t, tableWith(t, text), module("modules: [m]")).Digest
	}
	if digest("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")) != digest(text) {
		t.Error("a byte-order mark and CRLF make a difference")
	}
	if digest(text+"    retries: 1\n") == digest(text) || digest(text+"auths: {public_v2: {community: other}}\n") == digest(text) {
		t.Error("a reload would not see a change in the file")
	}
}

func TestFilesEntryReplacesTheBuiltInOne(t *testing.T) {
	agent := newAgent(fakeagent.Switch(1))
	agent.Community = "other"
	r := probetest.New(t, tableWith(t, "auths: {public_v2: {community: other}}\nmodules: {system: {get: [1.3.6.1.2.1.1.7.0], metrics: [{name: layers, oid: 1.3.6.1.2.1.1.7, type: gauge}]}}"))
	if !r.Module(module("")).Kind.HoldsSecret() {
		t.Error("the community passes for public")
	}
	probetest.WantSeries(t, r.Probe(module(""), serve(t, agent)), map[string]float64{"layers": 2, "ifNumber": 1, "snmp_scrape_pdus_returned{module=system}": 1})
}

func TestSecretsComeFromVariablesAndFromFilesThatMayChange(t *testing.T) {
	t.Setenv("AXLE_TEST_PASSWORD", "sign-here")
	file := probetest.TempFile(t, "secret", "keep-silent\n")
	auth := strings.NewReplacer("sign-here", "'${AXLE_TEST_PASSWORD}'", "priv_password: keep-quiet", "priv_password_file: '"+file+"'").Replace(userAuth)
	r := probetest.New(t, tableOf(t, snmp.Options{ExpandVariables: true}))
	target := r.NewTarget(probe.Request{Module: r.Module(module(auth)), Target: serve(t, newAgent(fakeagent.Switch(1))), Timeout: probetest.Patient})
	wantFailure(t, r.Again(target), probe.Auth, "cannot decrypt")
	probetest.WriteFile(t, file, "keep-quiet\n")
	probetest.Eventually(t, "the new password is used", func() bool { return r.Again(target).Reason == probe.None })
}

func TestContextAndItsEngineReachTheAgent(t *testing.T) {
	agent, scopes := newAgent(fakeagent.Switch(1)), make(chan string, 100)
	agent.Tamper = func(request, response *codec.Message) bool {
		if response.PDU.Type == codec.Response {
			scopes <- string(request.Scope.Context) + " of " + string(request.Scope.EngineID)
		}
		return true
	}
	table := tableWith(t, "auths: {u"+strings.TrimSuffix(userAuth[len("auth"):], "}")+", context_name: own}}")
	r, address := probetest.New(t, table), serve(t, agent)
	for want, query := range map[string]map[string][]string{
		"own of first engine": {"auth": {"u"}, "module": {"system"}},
		"vlan-7 of AB":        {"auth": {"u"}, "module": {"system"}, "snmp_context": {"vlan-7"}, "snmp_engineid": {"4142"}},
	} {
		m, err := table["snmp"]().(probe.Exporter).Export(query)
		if err != nil {
			t.Fatal(err)
		}
		probetest.WantReason(t, r.Do(probe.Request{Module: &m, Target: address, Timeout: probetest.Patient}), probe.None, 0)
		for len(scopes) > 0 {
			if got := <-scopes; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func TestTargetsHaveSNMPExportersForms(t *testing.T) {
	kind := probetest.Module(t, builtIn, module("")).Kind
	for target, want := range map[string]string{
		"192.0.2.1": "192.0.2.1 161", "a.test:1161": "a.test 1161", "tcp://a.test": "a.test 161", "udp6://[::1]:2": "::1 2", "2001:db8::1": "2001:db8::1 161",
		"[2001:db8::1]": "2001:db8::1 161", "http://a.test": " ", "a.test:snmp": " ", "a.test:0": " ", "public@a.test": " ", "tcp://": " ",
	} {
		if host, port, err := kind.Endpoint(target); host+" "+port != want || (err != nil) != (want == " ") {
			t.Errorf("%s: got %s %s, %v", target, host, port, err)
		}
	}
}

func TestSourceAddressIsUsed(t *testing.T) {
	address := serve(t, newAgent(fakeagent.Switch(1)))
	for source, want := range map[string]probe.Reason{"127.0.0.1": probe.None, "::1": probe.Unreachable, "192.0.2.1": probe.Local} {
		r := probetest.New(t, tableOf(t, snmp.Options{Source: netip.MustParseAddr(source)}))
		probetest.WantReason(t, r.Probe(module(""), address), want, 0)
	}
}

func TestLargeDeviceIsReadWhole(t *testing.T) {
	r := probetest.New(t, builtIn).Probe(module("modules: [interfaces]"), serve(t, newAgent(fakeagent.Switch(600))))
	if n := len(deviceSeries(t, r)); n != 600*38+1 {
		t.Errorf("%d series: %s", n, r.Message())
	}
}

func TestGetsSurviveASmallAgent(t *testing.T) {
	const text = "modules: {m: {get: [1.3.6.1.2.1.1.3.0, 1.3.6.1.2.1.1.5.0, 1.3.6.1.2.1.1.6.0, 1.3.6.1.2.1.1.7.0], metrics: [{name: layers, oid: 1.3.6.1.2.1.1.7, type: gauge}]}}"
	r := probetest.New(t, tableWith(t, text))
	for _, c := range []struct {
		change func(*codec.PDU)
		want   probe.Reason
	}{
		{func(p *codec.PDU) { p.Status, p.Bindings = codec.TooBig, nil }, probe.None},
		{func(p *codec.PDU) { p.Bindings = p.Bindings[:1] }, probe.None},
		{func(p *codec.PDU) { slices.Reverse(p.Bindings) }, probe.Mismatch},
		{func(p *codec.PDU) { p.Status = codec.GenErr }, probe.Status},
	} {
		agent := newAgent(fakeagent.Switch(1))
		agent.Tamper = func(_, response *codec.Message) bool {
			if len(response.PDU.Bindings) > 1 {
				c.change(&response.PDU)
			}
			return true
		}
		result := r.Probe(module("modules: [m]"), serve(t, agent))
		probetest.WantReason(t, result, c.want, 0)
		if c.want == probe.None {
			probetest.WantSeries(t, result, map[string]float64{"layers": 2, "snmp_scrape_pdus_returned{module=m}": 4})
		}
	}
}

func TestSeriesThatTwoModulesGiveStandsOnce(t *testing.T) {
	r := probetest.New(t, tableWith(t, "modules: {m: {walk: [1.3.6.1.2.1.1.7], metrics: [{name: sysServices, oid: 1.3.6.1.2.1.1.7, type: gauge}]}}"))
	result := r.Probe(module("modules: [system, m]"), serve(t, newAgent(fakeagent.Switch(1))))
	probetest.WantSeries(t, result, map[string]float64{"sysServices": 2, "snmp_scrape_values_skipped{module=m}": 1})
}

// A line may be added to these files, and never taken away.
func TestNamesAreKeptForGood(t *testing.T) {
	names := map[string]bool{}
	r := probetest.New(t, builtIn).Probe(module(""), serve(t, newAgent(fakeagent.Switch(1))))
	for _, c := range r.Columns() {
		line := c.Desc.Name + map[bool]string{false: " gauge", true: " counter"}[c.Desc.Counter]
		for _, label := range c.Labels[0] {
			line += " " + label.Name
		}
		names[line] = true
	}
	for path, got := range map[string][]string{
		"testdata/metrics.txt": slices.Sorted(maps.Keys(names)), "testdata/keys.txt": slices.Sorted(maps.Keys(probetest.Keys(mib.Module{}))),
	} {
		text := strings.Join(got, "\n") + "\n"
		if want, _ := os.ReadFile(path); strings.ReplaceAll(string(want), "\r\n", "\n") != text {
			t.Errorf("%s should be:\n%s", path, text)
		}
	}
}
