package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/internal/testserver"
)

func TestDemoServesLiveResultsAndStopsCleanly(t *testing.T) {
	t.Parallel()
	p := start(t)
	has(t, p.stdout.String(), "This is a demo")
	for _, check := range []string{"healthy", "slow", "flapping", "web", "dns", "queues", "bmc"} {
		p.prints(`up +demo-` + check)
	}
	p.shows("/metrics", `probe_success{check="demo-healthy"`, `sensor_fan_rpm{check="demo-bmc"`, `queue_depth{check="demo-queues"`)
	p.shows("/", "This is a demo", "demo-slow")
	p.signal(os.Interrupt)
	p.exits(exitOK)
	lacks(t, p.log(), "level=WARN", "level=ERROR")
}

func TestPollsRealRedisAndDovecot(t *testing.T) {
	t.Parallel()
	redis, dovecot, closed := testserver.Redis(t), testserver.Dovecot(t), testserver.ClosedAddr(t)
	p := start(t, "run", newFile(t, "a.yml", fmt.Sprintf(`
modules:
  redis:
    prober: tcp
    timeout: 30s
    tcp: {line_ending: crlf, query_response: [{send: PING}, {expect: '^\+PONG$'}]}
  pop3:
    prober: tcp
    timeout: 50s
    tcp:
      line_ending: crlf
      tls_config: {ca_file: '%s'}
      query_response:
        - {expect: '^\+OK', send: STLS}
        - {expect: '^\+OK', starttls: true}
        - {send: USER alice}
        - {expect: '^\+OK', send: 'PASS ', send_secret_file: '%s'}
        - {expect: '^\+OK', reject: '^-ERR', send: RETR 2}
        - {expect: '^\+OK', reject: '^-ERR'}
        - {read_until: "\r\n.\r\n", send: QUIT}
        - {expect: '^\+OK Logging out'}
checks:
  - {module: redis, every: 50ms, targets: ['%s', '%s']}
  - {module: pop3, every: 1s, targets: ['%s']}
`, dovecot.CAFile, newFile(t, "alice", testserver.MailPassword), redis.Addr, closed, dovecot.POP3)))

	p.shows("/metrics", sample("probe_success", "redis", redis.Addr, "1"), sample("probe_success", "redis", closed, "0"),
		sample("probe_success", "pop3", dovecot.POP3, "1"))
	p.shows("/-/ready", "Ready")
	redis.Stop()
	p.shows("/metrics", sample("probe_success", "redis", redis.Addr, "0"), sample("axle_check_up", "redis", redis.Addr, "0"))
	p.prints(`down +redis +` + regexp.QuoteMeta(redis.Addr))
	redis.Start()
	p.shows("/metrics", sample("probe_success", "redis", redis.Addr, "1"))
	p.signal(syscall.SIGTERM)
	p.exits(exitOK)
}

func TestStopDoesNotWaitForHangingProbes(t *testing.T) {
	t.Parallel()
	silent := newGreeter(t, "")
	p := start(t, newFile(t, "a.yml", greetingChecks(silent.address)))
	answer := make(chan string, 1)
	go func() { answer <- fetch(p.url + "/probe?module=greeting&target=" + silent.address) }()
	p.await("both probes", func() bool { return silent.visits.Load() == 2 })
	p.signal(syscall.SIGTERM)
	p.exits(exitOK)
	lacks(t, <-answer, "probe_success")
}

func TestReloadKeepsSessionsAndExitEndsThem(t *testing.T) {
	t.Parallel()
	kept, dropped := fakebmc.New(fakebmc.Options{Username: "u", Password: "p"}), fakebmc.New(fakebmc.Options{Username: "u", Password: "p"})
	first, second := httptest.NewServer(kept), httptest.NewServer(dropped)
	t.Cleanup(first.Close)
	t.Cleanup(second.Close)
	const text = "modules: {bmc: {prober: redfish, timeout: 30s, redfish: {username: u, password: p}}}\nchecks: [{module: bmc, every: 200ms, targets: [%s]}]"
	file := newFile(t, "a.yml", fmt.Sprintf(text, "'"+first.URL+"', '"+second.URL+"'"))
	p := start(t, "--config.file", file)
	p.shows("/metrics", sample("probe_success", "bmc", first.URL, "1"), sample("probe_success", "bmc", second.URL, "1"))

	replace(t, file, "modules: [")
	p.signal(syscall.SIGHUP)
	p.shows("/metrics", "\naxle_config_last_reload_successful 0\n", sample("probe_success", "bmc", second.URL, "1"))

	replace(t, file, fmt.Sprintf(text, "'"+first.URL+"'"))
	p.signal(syscall.SIGHUP)
	p.shows("/metrics", "\naxle_config_last_reload_successful 1\n")
	p.await("the log-out of the dropped target", func() bool { return dropped.Stats().Sessions == 0 })
	lastRun := regexp.MustCompile(`\naxle_check_last_run_timestamp_seconds.*`)
	before := lastRun.FindString(fetch(p.url + "/metrics"))
	p.await("another run", func() bool { return lastRun.FindString(fetch(p.url+"/metrics")) != before })

	p.signal(syscall.SIGTERM)
	p.exits(exitOK)
	if s := kept.Stats(); s.LogIns != 1 || s.Sessions != 0 {
		t.Errorf("the kept target saw %+v", s)
	}
}

func TestAutoReloadFollowsTheFileAndJSONLogsAreAllJSON(t *testing.T) {
	t.Parallel()
	address := newGreeter(t, "+OK\n").address
	file := newFile(t, "a.yml", greeting)
	p := start(t, file, "--config.enable-auto-reload", "--config.auto-reload-interval=1", "--log.format=json", "--web.route-prefix=/a")
	has(t, p.url, "/a")
	replace(t, file, greetingChecks(address))
	p.shows("/metrics", sample("probe_success", "mail", address, "1"))
	p.prints(`"msg":"Health changed".*"to":"up"`)
	for line := range strings.Lines(p.stdout.String() + p.stderr.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestPortInUseExitsWith1(t *testing.T) {
	t.Parallel()
	g := newGreeter(t, "")
	_, stderr := finish(t, exitFailed, newFile(t, "a.yml", greeting), "--web.listen-address", g.address)
	has(t, stderr, g.address, "--web.listen-address")
}

func TestWebConfigGivesTLSAndPasswords(t *testing.T) {
	t.Parallel()
	cert := testserver.NewCert(t, testserver.CertOptions{})
	p := start(t, newFile(t, "a.yml", greeting), "--web.config.file", newFile(t, "web.yml", fmt.Sprintf(
		"tls_server_config: {cert_file: '%s', key_file: '%s'}\nbasic_auth_users: {alice: '%s'}\n", cert.CertFile, cert.KeyFile, hashOfSecret)))
	secure := &http.Client{Transport: &http.Transport{TLSClientConfig: testserver.ClientTLS(), DisableKeepAlives: true}}
	for user, want := range map[string]int{"": http.StatusUnauthorized, "alice:secret@": http.StatusOK} {
		response, err := secure.Get(strings.Replace(p.url, "https://", "https://"+user, 1) + "/config")
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("as %q: %s", user, response.Status)
		}
	}
}

// hashOfSecret is "secret" under bcrypt, at its lowest cost.
const hashOfSecret = "$2b$04$tCWva7KejW4hvcIrgJHNTOYMIVODgrh213ZK9hITHEsdfsjEdQRlK"

func TestFewDescriptorsAreNotBlamedOnTargets(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no limit on descriptors")
	}
	silent, text := newGreeter(t, ""), greeting+"checks:\n"
	for i := range 100 {
		text += fmt.Sprintf("  - {name: c%d, module: greeting, every: 100ms, targets: ['%s']}\n", i, silent.address)
	}
	axle := command(t, newFile(t, "a.yml", text), anyPort)
	p := launch(t, exec.Command("sh", append([]string{"-c", `ulimit -n 64 && exec "$@"`, "sh"}, axle.Args...)...)).listening()
	p.shows("/metrics", `result="skipped"}`, "\naxle_probes_in_flight 32\n")
	p.prints("too many probes in flight")
	lacks(t, fetch(p.url+"/metrics"), "probe_success", "axle_check_up{")
}
