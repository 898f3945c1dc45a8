//go:build unix

package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/miekg/dns"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/testserver"
)

// total adds up the samples whose lines match pattern.
func total(metrics, pattern string) (sum int) {
	for _, m := range regexp.MustCompile(`(?m)^`+pattern+`.* (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		n, _ := strconv.ParseFloat(m[1], 64)
		sum += int(n)
	}
	return sum
}

func (p *process) total(pattern string) int { return total(fetch(p.url+"/metrics"), pattern) }

func (p *process) pause(d time.Duration) {
	p.signal(syscall.SIGSTOP)
	time.Sleep(d)
	p.signal(syscall.SIGCONT)
}

// site answers after a delay, but never for a path that holds "hang".
func site(delay time.Duration) http.Handler {
	bmc := fakebmc.New(fakebmc.Options{})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "hang"):
			<-r.Context().Done()
		case strings.HasPrefix(r.URL.Path, "/redfish/"):
			time.Sleep(delay / 20) // a poll is many requests
			bmc.ServeHTTP(w, r)
		case r.URL.Path == "/socket":
			time.Sleep(delay)
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				_ = conn.Write(r.Context(), websocket.MessageText, []byte("ok"))
				_ = conn.Close(websocket.StatusNormalClosure, "")
			}
		default:
			time.Sleep(delay)
			fmt.Fprint(w, `{"n": 1}`)
		}
	})
}

func slowDNS(t *testing.T, delay time.Duration) (address string) {
	return probetest.Serve(t, func(conn net.Conn) {
		client := dns.Conn{Conn: conn}
		if query, err := client.ReadMsg(); err == nil {
			time.Sleep(delay)
			_ = client.WriteMsg(new(dns.Msg).SetReply(query))
		}
	})
}

func slowGRPC(t *testing.T, delay time.Duration) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		time.Sleep(delay)
		return next(ctx, request)
	}))
	healthpb.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func serving(t *testing.T, server *httptest.Server) string {
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func numberedTargets(n int, bases ...string) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = bases[i%len(bases)] + strconv.Itoa(i)
	}
	return list
}

func quotedList(items []string) string { return "['" + strings.Join(items, "', '") + "']" }

func numbered(n int, bases ...string) string { return quotedList(numberedTargets(n, bases...)) }

// A healthyCheck is a check of one prober that passes, unless a pause is blamed on its targets.
type healthyCheck struct {
	settings string // of the prober's block
	every    string
	targets  []string
}

// healthyChecks starts targets for each prober. Most answer slowly, so that a pause finds their probes in flight.
func healthyChecks(t *testing.T) map[string]healthyCheck {
	const delay = 200 * time.Millisecond
	plain, secure := serving(t, httptest.NewServer(site(delay))), httptest.NewUnstartedServer(site(delay))
	secure.EnableHTTP2, secure.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	secure.StartTLS()
	answer := func(conn net.Conn) {
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			time.Sleep(delay / 2)
			fmt.Fprintln(conn, "ok")
		}
	}
	var ports []string
	for range 20 {
		ports = append(ports, probetest.Serve(t, answer))
	}
	const dialogue = "query_response: [{send: a}, {expect: ok, send: b}, {expect: ok}]"
	reading := newFile(t, "temp1_input", "21500\n")
	return map[string]healthyCheck{
		"dns":       {"query_name: a.test, transport_protocol: tcp", "100ms", []string{slowDNS(t, delay)}},
		"file":      {"", "100ms", []string{reading}},
		"grpc":      {"", "100ms", []string{slowGRPC(t, delay)}},
		"http":      {"tls_config: {insecure_skip_verify: true}", "500ms", numberedTargets(40, plain+"/", serving(t, secure)+"/")},
		"hwmon":     {"", "100ms", []string{filepath.Dir(reading)}},
		"icmp":      {"count: 3", "100ms", []string{"127.0.0.1"}},
		"json":      {"values: [{metric: n, value: n}]", "500ms", numberedTargets(19, plain+"/")},
		"redfish":   {"", "100ms", []string{plain}},
		"snmp":      {"modules: [system]", "100ms", []string{newSlowSwitch(t, "public", delay)}},
		"tcp":       {dialogue, "500ms", ports},
		"unix":      {dialogue, "100ms", []string{probetest.ServeOn(t, "unix", filepath.Join(t.TempDir(), "s"), answer)}},
		"websocket": {"query_response: [{expect: ok}]", "100ms", []string{strings.Replace(plain, "http", "ws", 1) + "/socket"}},
	}
}

func TestPauseTakesNoHealthyTargetDown(t *testing.T) {
	t.Parallel()
	hung := serving(t, httptest.NewServer(site(0))) + "/hang"
	modules, checks := "modules:\n", "checks:\n  - {name: hung, module: http, every: 500ms, targets: ['"+hung+"']}\n"
	examples, healthy := healthyChecks(t), 0
	for _, name := range slices.Sorted(maps.Keys(probers.Table)) {
		c, ok := examples[name]
		if !ok {
			t.Fatalf("add the %s prober to healthyChecks", name)
		}
		if kind, ok := probers.Table[name]().(probe.Demanding); ok && kind.Preflight() != nil {
			t.Logf("leaving out %s: %v", name, kind.Preflight())
			continue
		}
		modules += fmt.Sprintf("  %s: {prober: %[1]s, timeout: 2s, %[1]s: {%s}}\n", name, c.settings)
		checks += fmt.Sprintf("  - {name: ok_%s, module: %[1]s, every: %s, targets: %s}\n", name, c.every, quotedList(c.targets))
		healthy += len(c.targets)
	}
	p := start(t, newFile(t, "axle.yml", modules+checks))
	p.await("the first runs", func() bool { return p.total(`axle_check_up\{check="ok`) == healthy })
	p.pause(3 * time.Second)
	p.await("a skipped run", func() bool { return p.total(`axle_check_runs_total\{check="ok.*"skipped"`) > 0 })
	p.shows("/metrics", sample("axle_check_up", "hung", hung, "0"))
	if n := p.total(`axle_check_runs_total\{check="ok.*"failure"`); n > 0 {
		t.Errorf("%d runs of healthy targets failed:\n%s", n, &p.stdout)
	}
}

// The run takes two minutes. AXLE_CROWD is the number of targets, of which a quarter hang.
func TestCrowdOfTargetsIsJudgedRightlyThroughPauses(t *testing.T) {
	targets, _ := strconv.Atoi(os.Getenv("AXLE_CROWD"))
	if targets == 0 {
		t.Skip("set AXLE_CROWD to a number of targets, such as 20000")
	}
	var healthy, hanging []string
	for range 16 { // each port has only so many peers
		url := serving(t, httptest.NewServer(site(20*time.Millisecond)))
		healthy, hanging = append(healthy, url+"/"), append(hanging, url+"/hang")
	}
	p := start(t, newFile(t, "axle.yml", fmt.Sprintf(`
modules: {http: {prober: http}}
checks:
  - {name: healthy, module: http, every: 10s, targets: %s}
  - {name: hanging, module: http, every: 10s, targets: %s}`, numbered(targets-targets/4, healthy...), numbered(targets/4, hanging...))))
	for _, seconds := range []int{3, 1, 12, 5, 3} {
		time.Sleep(17 * time.Second)
		p.pause(time.Duration(seconds) * time.Second)
	}
	var metrics string
	for deadline := time.Now().Add(patience); total(metrics, `axle_check_runs_total\{check="healthy.*"success"`) == 0 ||
		strings.Count(metrics, "\naxle_check_up{") < targets && time.Now().Before(deadline); {
		time.Sleep(10 * time.Second)
		metrics = fetch(p.url + "/metrics")
	}
	failed, up := total(metrics, `axle_check_runs_total\{check="healthy.*"failure"`), total(metrics, `axle_check_up\{check="healthy`)
	down := strings.Count(metrics, "\naxle_check_up{check=\"hanging") - total(metrics, `axle_check_up\{check="hanging`)
	t.Logf("healthy: %d up, %d runs passed, %d failed; hanging: %d down; %d runs skipped", up,
		total(metrics, `axle_check_runs_total\{check="healthy.*"success"`), failed, down, total(metrics, "axle_probes_skipped_total"))
	if failed > 0 || up != targets-targets/4 || down != targets/4 {
		t.Error("not every target was judged rightly")
	}
}

func TestChecksAndTheWebPortSurviveACrowdOfClients(t *testing.T) {
	t.Parallel()
	for name, crowd := range map[string]struct {
		size    int
		request string
	}{"idle": {1100, ""}, "probing": {600, "GET /probe?module=http&target=%s/hang HTTP/1.1\r\nHost: a\r\n\r\n"}} {
		t.Run(name, func(t *testing.T) {
			url := serving(t, httptest.NewServer(site(0)))
			cmd := command(t, anyPort, newFile(t, "axle.yml",
				"modules: {http: {prober: http}}\nchecks: [{name: ok, module: http, every: 200ms, targets: "+numbered(20, url+"/")+"}]"))
			p := launch(t, exec.Command("sh", append([]string{"-c", `ulimit -n 1024 && exec "$@"`, "sh"}, cmd.Args...)...)).listening()
			for range crowd.size {
				conn, err := net.DialTimeout("tcp", strings.TrimPrefix(p.url, "http://"), patience)
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				fmt.Fprint(conn, strings.ReplaceAll(crowd.request, "%s", url))
			}
			if crowd.request != "" {
				p.await("800 slots in use", func() bool { return p.total(`axle_probes_in_flight\b`) >= 800 })
			}
			has(t, fetch(p.url+"/-/healthy"), "Healthy")
			const passed = `axle_check_runs_total.*"success"`
			before := p.total(passed)
			p.await("more runs", func() bool { return p.total(passed) > before+40 })
			lacks(t, p.stderr.String(), "too many open files")
		})
	}
}

// bare starts the command with the given outputs, and does not read them.
func bare(t *testing.T, file string, stdout, stderr io.Writer, env ...string) *process {
	address := testserver.ClosedAddr(t)
	p := &process{t: t, cmd: command(t, "--web.listen-address="+address, file), exited: make(chan struct{}), url: "http://" + address}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Dir = stdout, stderr, t.TempDir()
	p.cmd.Env = append(append(os.Environ(), env...), asCommand+"=1")
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // the status is in cmd.ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	})
	return p
}

func TestOutputThatIsFullOrClosedStopsNothing(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"full", "closed"} {
		t.Run(state, func(t *testing.T) {
			reader, pipe, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			defer pipe.Close()
			if state == "closed" {
				reader.Close()
			}
			// Each warning of a repeated target is a line of 10 kB, so a load writes 5 MB.
			long := "/" + strings.Repeat("x", 10_000)
			text := "modules: {m: {prober: unix}}\nchecks:\n- module: m\n  every: 50ms\n  targets:\n  - " + long + "\n" + strings.Repeat("  - "+long+"\n", 500)
			file := newFile(t, "axle.yml", text)
			p := bare(t, file, pipe, pipe)
			p.await("runs", func() bool { return p.total("axle_check_runs_total") > 3 })
			replace(t, file, text+"  - /new\n")
			p.signal(syscall.SIGHUP)
			p.shows("/metrics", sample("axle_check_up", "m", "/new", "0"))
			if p.total("axle_log_lines_lost_total") == 0 {
				t.Error("no line was counted as lost")
			}
			p.signal(syscall.SIGTERM)
			p.exits(0)
		})
	}
}

// crashOn makes the command panic when it gets SIGUSR1.
const crashOn = "AXLE_TEST_CRASH"

func init() {
	if os.Getenv(crashOn) != "" {
		signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGUSR1)
		context.AfterFunc(signalled, func() {
			stop()
			panic("a bug")
		})
	}
}

func TestShippedUnitRestartsAfterAPanic(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../../deploy/axle.service")
	if err != nil {
		t.Fatal(err)
	}
	values := func(key string) (all []string) {
		for _, m := range regexp.MustCompile(`(?m)^`+key+`=(.*)`).FindAllStringSubmatch(string(unit), -1) {
			all = append(all, strings.Fields(m[1])...)
		}
		return all
	}
	var stderr output
	p := bare(t, newFile(t, "axle.yml", "modules: {m: {prober: tcp}}"), nil, &stderr, append(values("Environment"), crashOn+"=1")...)
	p.shows("/-/healthy", "Healthy")
	p.signal(syscall.SIGUSR1)
	<-p.exited
	has(t, stderr.String(), "panic: a bug")
	status := strconv.Itoa(p.cmd.ProcessState.ExitCode())
	if status == "0" || slices.Contains(values("RestartPreventExitStatus"), status) || cmp.Or(values("Restart")...) != "on-failure" {
		t.Errorf("systemd would not restart after %v", p.cmd.ProcessState)
	}
}
