package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/axle/axle/internal/testserver"
)

const greeting = `
modules:
  greeting:
    prober: tcp
    timeout: 5m
    tcp:
      query_response: [{send: HELLO there}, {expect: '^\+OK', reject: '^-ERR'}]
`

// A greeter sends its text to whoever connects, and waits for them to go.
type greeter struct {
	address string
	visits  atomic.Int32
}

func newGreeter(t *testing.T, text string) *greeter {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := &greeter{address: l.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			g.visits.Add(1)
			running.Go(func() {
				defer conn.Close()
				_, _ = io.WriteString(conn, text)
				_, _ = io.Copy(io.Discard, conn)
			})
		}
	})
	t.Cleanup(func() {
		l.Close()
		running.Wait()
	})
	return g
}

func greetingChecks(targets ...string) string {
	return greeting + fmt.Sprintf("checks: [{name: mail, module: greeting, every: 100ms, targets: ['%s']}]\n", strings.Join(targets, "', '"))
}

func TestBadFileGivesEveryLineAndExitsWith2(t *testing.T) {
	t.Parallel()
	file := newFile(t, "bad.yml", "modules:\n  a:\n    prober: tcp\n    timeot: 5s\nchecks:\n  - {module: b, targets: ['127.0.0.1:1']}\n")
	for _, args := range [][]string{{"run", file, anyPort}, {"check", file}, {"--config.check", "--config.file", file}} {
		stdout, stderr := finish(t, exitBadInput, args...)
		has(t, stderr, file+":4: ", `"timeout"`, file+":6: ")
		if stdout != "" {
			t.Errorf("%v printed %q", args, stdout)
		}
	}
	_, stderr := finish(t, exitBadInput, "run", "missing.yml", anyPort)
	has(t, stderr, "missing.yml")
}

func TestConfigCheckWarnsAndProbesNothing(t *testing.T) {
	t.Parallel()
	g := newGreeter(t, "+OK\n")
	text := strings.Replace(greetingChecks(g.address), "modules:\n", "modules:\n  ping: {prober: icmp, icmp: {ttl: 256}}\n", 1)
	stdout, stderr := finish(t, exitOK, "--config.check", "--config.file", newFile(t, "a.yml", text), "--history.limit=5", "--log.prober=debug")
	has(t, stdout, "is valid: 2 modules, 1 check, 1 target")
	has(t, stderr, "/probe answers 400", "--history.limit", "--log.prober")
	if n := g.visits.Load(); n > 0 {
		t.Errorf("%d probes", n)
	}
}

func TestStrictCheckFailsOnAnyWarning(t *testing.T) {
	t.Parallel()
	strict := func(status int, module string) string {
		_, stderr := finish(t, status, "--config.check", "--config.strict", "--config.file", newFile(t, "a.yml", "modules: {m: "+module+"}"))
		return stderr
	}
	strict(exitOK, "{prober: dns, dns: {query_name: a}}")
	has(t, strict(exitBadInput, "{prober: dns, dns: {query_name: a, query_type: AAA}}"), "AAAA", "--config.strict allows none")
	has(t, strict(exitBadInput, "{prober: tcp, http: {method: POST}}"), "has 1 warning,")
	_, stderr := finish(t, exitBadInput, "--config.strict", newFile(t, "a.yml", "modules: {}"), anyPort)
	has(t, stderr, "needs --config.check")
}

func TestCheckPrintsATableAndSaysWhetherAllPassed(t *testing.T) {
	t.Parallel()
	good, bad := newGreeter(t, "+OK\n"), newGreeter(t, "-ERR \x1b[2Jfull\n")
	stdout, _ := finish(t, exitOK, "check", newFile(t, "a.yml", greetingChecks(good.address)))
	has(t, stdout, "ok      mail   "+good.address, "1 passed, 0 failed")
	lacks(t, stdout, "HELLO")

	stdout, _ = finish(t, exitFailed, "check", "--verbose", newFile(t, "a.yml", greetingChecks(good.address, bad.address)))
	has(t, stdout, "FAIL    mail   "+bad.address, "rejected at step 2", "> HELLO there", "< -ERR ", "1 passed, 1 failed")
	lacks(t, stdout, "\x1b")

	_, stderr := finish(t, exitBadInput, "check", newFile(t, "a.yml", greeting))
	has(t, stderr, "has no checks")
}

func TestCheckJSONKeysAreKeptForGood(t *testing.T) {
	t.Parallel()
	good, closed := newGreeter(t, "+OK\n").address, testserver.ClosedAddr(t)
	stdout, _ := finish(t, exitFailed, "check", "--json", newFile(t, "a.yml", greetingChecks(good, closed)))
	var findings []map[string]any
	if err := json.Unmarshal([]byte(stdout), &findings); err != nil || len(findings) != 2 {
		t.Fatalf("%v in %s", err, stdout)
	}
	for i, want := range []string{"mail greeting " + good + " true  0", "mail greeting " + closed + " false refused 0"} {
		f := findings[i]
		has(t, fmt.Sprint(slices.Sorted(maps.Keys(f))), "[check duration_seconds module reason step success target]")
		has(t, fmt.Sprintln(f["check"], f["module"], f["target"], f["success"], f["reason"], f["step"]), want)
	}
}

func TestInterruptedCheckReportsWhatItHas(t *testing.T) {
	t.Parallel()
	silent := newGreeter(t, "")
	p := launch(t, command(t, "check", newFile(t, "a.yml", greetingChecks(silent.address))))
	p.await("the probe", func() bool { return silent.visits.Load() > 0 })
	p.signal(os.Interrupt)
	p.exits(exitFailed)
	has(t, p.stdout.String(), "0 passed, 0 failed, 1 not run")
}

func TestThreeShardsProbeEachTargetOnce(t *testing.T) {
	t.Parallel()
	var greeters []*greeter
	var targets []string
	for range 30 {
		g := newGreeter(t, "+OK\n")
		greeters, targets = append(greeters, g), append(targets, g.address)
	}
	file := newFile(t, "a.yml", greetingChecks(targets...))
	for _, shard := range []string{"1/3", "2/3", "3/3"} {
		finish(t, exitOK, "check", file, "--shard", shard, "--loops=2")
	}
	for _, g := range greeters {
		if n := g.visits.Load(); n != 1 {
			t.Errorf("%s was probed %d times", g.address, n)
		}
	}
}

func TestCheckTellsOfConditions(t *testing.T) {
	t.Parallel()
	file := newFile(t, "a.yml", greeting+fmt.Sprintf(`checks:
  - {name: slow, module: greeting, targets: ['%s'], fail_if: [{metric: probe_timeout_seconds, below: 600}]}
  - {name: blind, module: greeting, targets: ['%[1]s'], fail_if: [{metric: depth, above: 0, optional: true}], schedule: '0 3 * * *'}
`, newGreeter(t, "+OK\n").address))
	stdout, _ := finish(t, exitFailed, "check", file)
	has(t, stdout, "condition: probe_timeout_seconds is 300, below 600", "no value for depth", "1 passed, 1 failed")
	stdout, _ = finish(t, exitFailed, "check", "--json", file)
	has(t, stdout, `"reason": "condition"`, `"condition": "probe_timeout_seconds is 300, below 600"`, `"conditions_without_value": [`)
}
