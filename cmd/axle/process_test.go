package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle/internal/leaktest"
)

// asCommand makes the test binary be the axle command.
const asCommand = "AXLE_TEST_AS_COMMAND"

const patience = time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	leaktest.Main(m)
}

var client = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

// A process is a running axle command.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
	url            string // of the dashboard
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return exec.Command(self, args...)
}

// launch starts cmd in an empty folder.
func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &p.stdout, &p.stderr
	cmd.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0", "STATE_DIRECTORY="+cmd.Dir)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the status is in cmd.ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
		if log := p.stderr.String(); crash.MatchString(log) {
			t.Errorf("%q is in:\n%s", crash.FindString(log), log)
		}
	})
	return p
}

// crash finds a race or a panic in a log. The stack of a slow turn is neither,
// though it may go through panic.go.
var crash = regexp.MustCompile(`DATA RACE|fatal error:|panic(?:[^.]|\.[^g])`)

func TestCrashIsToldFromASlowTurn(t *testing.T) {
	for log, want := range map[string]bool{
		"panic: a bug":                           true,
		"http: panic serving [::1]:1":            true,
		"WARNING: DATA RACE":                     true,
		`level=ERROR msg="sched: task panicked"`: true,
		`level=ERROR msg="Going on after a panic; please report it"`: true,
		`level=WARN stack="core.(*Loop).call\n\tcore/panic.go:78\n"`: false,
	} {
		if crash.MatchString(log) != want {
			t.Errorf("%s is a crash: %t, want %t", log, !want, want)
		}
	}
}

var slowTurn = regexp.MustCompile(`(?m)^.*msg="axle: a turn .*\n`)

// log returns what the process has logged, without the slow turns, which a busy
// machine can cause in any test.
func (p *process) log() string { return slowTurn.ReplaceAllString(p.stderr.String(), "") }

// finish runs the command to its end.
func finish(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	p := launch(t, command(t, args...))
	p.exits(status)
	return p.stdout.String(), p.stderr.String()
}

const anyPort = "--web.listen-address=127.0.0.1:0"

// start runs the command until it has said where it listens.
func start(t *testing.T, args ...string) *process {
	t.Helper()
	return launch(t, command(t, append(args, anyPort)...)).listening()
}

func (p *process) listening() *process {
	p.t.Helper()
	address := regexp.MustCompile(`(?:Dashboard: |"url":")([^"\s]+)/["\n]`)
	p.await("the dashboard's address", func() bool {
		if m := address.FindStringSubmatch(p.stdout.String() + p.stderr.String()); m != nil {
			p.url = m[1]
		}
		return p.url != ""
	})
	return p
}

func (p *process) exits(status int) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v did not exit:\n%s%s", p.cmd.Args[1:], &p.stdout, &p.stderr)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v exited with %d, want %d:\n%s%s", p.cmd.Args[1:], got, status, &p.stdout, &p.stderr)
	}
}

func (p *process) signal(s os.Signal) {
	p.t.Helper()
	if runtime.GOOS == "windows" {
		p.t.Skip("Windows cannot send signals")
	}
	if err := p.cmd.Process.Signal(s); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) await(what string, met func() bool) {
	p.t.Helper()
	for deadline := time.After(patience); !met(); {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-p.exited:
		case <-deadline:
		}
		p.t.Fatalf("waited in vain for %s:\n%s%s", what, &p.stdout, &p.stderr)
	}
}

// shows waits until the route's answer has all the parts.
func (p *process) shows(path string, parts ...string) {
	p.t.Helper()
	p.await(strings.Join(parts, " and ")+" at "+path, func() bool {
		text := fetch(p.url + path)
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return false
			}
		}
		return true
	})
}

func (p *process) prints(pattern string) {
	p.t.Helper()
	p.await(pattern, func() bool { return regexp.MustCompile(pattern).MatchString(p.stdout.String() + p.stderr.String()) })
}

// fetch returns the body, or the error in its place.
func fetch(url string) string {
	response, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

func sample(name, check, target, value string) string {
	return "\n" + name + `{check="` + check + `",target="` + target + `"} ` + value + "\n"
}

func newFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	replace(t, path, text)
	return path
}

func replace(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
