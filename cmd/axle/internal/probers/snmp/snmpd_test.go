package snmp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// The names that snmp_exporter and snmpd have for each digest and cipher.
var (
	digests = map[string]string{"MD5": "MD5", "SHA": "SHA", "SHA224": "SHA-224", "SHA256": "SHA-256", "SHA384": "SHA-384", "SHA512": "SHA-512"}
	ciphers = map[string]string{"": "", "DES": "DES", "AES": "AES", "AES192": "AES-192", "AES256": "AES-256", "AES192C": "AES-192-C", "AES256C": "AES-256-C"}
)

// An snmpd is net-snmp's agent on loopback. It reads no file of the machine's configuration, and sends no trap.
type snmpd struct {
	*testserver.Process
	address, state string
}

func startSNMPD(t *testing.T) snmpd {
	t.Helper()
	program := testserver.Program(t, "snmpd")
	d := snmpd{address: testserver.ClosedAddr(t), state: t.TempDir()}
	settings := fmt.Sprintf("[snmp] persistentDir %s\n[snmp] mibs :\nagentaddress udp:%s,tcp:%[2]s\n", d.state, d.address) +
		"rocommunity public 127.0.0.1\nsysLocation Rack 7\ndontLogTCPWrappersConnects yes\ncreateUser open\nrouser open noauth\n"
	for digest, theirDigest := range digests {
		for cipher, theirCipher := range ciphers {
			name, privacy, level := digest+cipher, "", "auth"
			if cipher != "" {
				privacy, level = theirCipher+" keep-quiet", "priv"
			}
			settings += fmt.Sprintf("createUser %s %s sign-here %s\nrouser %[1]s %[4]s\n", name, theirDigest, privacy, level)
		}
	}
	d.Process = testserver.Command(t, d.address, program, "-f", "-r", "-Lo", "-C", "-c", probetest.TempFile(t, "agent.conf", settings), "-I", "-smux")
	return d
}

// impatient has two modules that ask for one value. The second gives up on silence soon.
const impatient = `modules:
  place: {timeout: 30s, get: [1.3.6.1.2.1.1.6.0], metrics: &place [{name: sysLocation, oid: 1.3.6.1.2.1.1.6, type: DisplayString}]}
  hasty: {timeout: 100ms, retries: 1, get: [1.3.6.1.2.1.1.6.0], metrics: *place}
`

func userOf(digest, cipher string) string {
	auth := fmt.Sprintf("version: 3, username: %s, auth_protocol: %s, password: sign-here, security_level: ", digest+cipher, digest)
	if cipher == "" {
		return auth + "authNoPriv"
	}
	return auth + "authPriv, priv_password: keep-quiet, priv_protocol: " + cipher
}

func wantPlace(t *testing.T, what string, r probe.Result) {
	t.Helper()
	if probetest.Series(t, r)["sysLocation{sysLocation=Rack 7}"] != 1 {
		t.Errorf("%s: %s: %s", what, r.Reason, r.Message())
	}
}

func TestEveryVersionDigestAndCipherWorksWithSNMPD(t *testing.T) {
	t.Parallel()
	d, r := startSNMPD(t), probetest.New(t, builtIn)
	auths := []string{"version: 1", "version: 2", "version: 3, username: open"}
	for digest := range digests {
		for cipher := range ciphers {
			auths = append(auths, userOf(digest, cipher))
		}
	}
	for _, auth := range auths {
		for _, scheme := range []string{"", "tcp://"} {
			wantPlace(t, scheme+auth, r.Probe(module("modules: [system], auth: {"+auth+"}"), scheme+d.address))
		}
	}
}

func TestSNMPDsRefusalsGetTheirTrueReasons(t *testing.T) {
	t.Parallel()
	d, r, right := startSNMPD(t), probetest.New(t, tableWith(t, impatient)), userOf("SHA", "AES")
	wantPlace(t, "the right user", r.Probe(module("modules: [place], auth: {"+right+"}"), d.address))
	wrong := func(old, new string) string { return strings.Replace(right, old, new, 1) }
	for _, c := range []struct {
		module, auth string
		reason       probe.Reason
		words        string
	}{
		{"place", wrong("sign-here", "sign-there"), probe.Auth, "password or auth_protocol is wrong"},
		{"place", wrong("auth_protocol: SHA", "auth_protocol: MD5"), probe.Auth, "password or auth_protocol is wrong"},
		{"place", wrong("SHAAES", "nobody"), probe.Auth, "does not know the user"},
		{"place", wrong("SHAAES", "SHA"), probe.Auth, "security_level"},
		{"place", wrong("authPriv", "authNoPriv"), probe.Auth, "authorizationError"},
		{"hasty", wrong("keep-quiet", "speak-up!"), probe.Auth, "priv_password or priv_protocol"},
		{"hasty", wrong("priv_protocol: AES", "priv_protocol: DES"), probe.Auth, "priv_password or priv_protocol"},
		{"hasty", right + ", context_name: none", probe.Auth, "context"},
		{"hasty", "community: private", probe.Timeout, "community"},
		{"hasty", "version: 1, community: private", probe.Timeout, "community"},
	} {
		var result probe.Result
		for try := 0; try == 0 || try < 50 && result.Message() == "getting 1.3.6.1.2.1.1.6.0: no answer came"; try++ { // even discovery was too slow
			result = r.Probe(module("modules: ["+c.module+"], auth: {"+c.auth+"}"), d.address)
		}
		wantFailure(t, result, c.reason, c.words)
	}
	d.Stop()
	probetest.Eventually(t, "the closed port is told from silence", func() bool { return r.Probe(module("modules: [hasty]"), d.address).Reason == probe.Refused })
	wantFailure(t, r.Probe(module("modules: [place]"), "tcp://"+d.address), probe.Refused, "refused")
}

func TestRestartOfSNMPDCostsNoPoll(t *testing.T) {
	t.Parallel()
	d, r := startSNMPD(t), probetest.New(t, tableWith(t, impatient))
	target := r.NewTarget(probe.Request{Module: r.Module(module("modules: [place], auth: {" + userOf("SHA256", "AES") + "}")), Target: d.address, Timeout: time.Minute})
	wantPackets := func(what string, packets float64) {
		t.Helper()
		result := r.Again(target)
		wantPlace(t, what, result)
		probetest.WantSeries(t, result, map[string]float64{"snmp_scrape_packets_sent{module=place}": packets})
	}
	wantPackets("with discovery", 2)
	wantPackets("with the engine known", 1)
	d.Stop()
	d.Start()
	wantPackets("after a reboot", 2)
	wantPackets("with the new clock", 1)
	d.Stop()
	if err := os.Remove(filepath.Join(d.state, "snmpd.conf")); err != nil {
		t.Fatal(err)
	}
	d.Start()
	wantPackets("with a new engine", 2)
	wantPackets("with that known", 1)
}
