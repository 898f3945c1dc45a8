package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// downSince returns the sample of a target of the check mail, or is empty.
func downSince(metrics, target string) string {
	return regexp.MustCompile(`axle_check_down_since_timestamp_seconds\{check="mail",target="` + regexp.QuoteMeta(target) + `".*`).FindString(metrics)
}

func (p *process) awaitDown(target string) (sample string) {
	p.t.Helper()
	p.await(target+" to be down", func() bool {
		sample = downSince(fetch(p.url+"/metrics"), target)
		return sample != ""
	})
	return sample
}

func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.exits(exitOK)
}

// withEnv runs the command with variables set, or unset by -u.
func withEnv(t *testing.T, env string, args ...string) *process {
	t.Helper()
	return launch(t, exec.Command(testserver.Program(t, "env"), append(strings.Fields(env), command(t, args...).Args...)...)).listening()
}

func filesIn(t *testing.T, folder string) string {
	t.Helper()
	var files []string
	err := filepath.WalkDir(folder, func(path string, d os.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, filepath.ToSlash(strings.TrimPrefix(path, folder)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(files, " ")
}

func TestWhereTheStoreIs(t *testing.T) {
	t.Parallel()
	checks := newFile(t, "axle.yml", greetingChecks(testserver.ClosedAddr(t)))
	for name, c := range map[string]struct{ env, args, want string }{
		"systemd's":    {"STATE_DIRECTORY=FOLDER/a:FOLDER/b XDG_STATE_HOME=FOLDER/c", checks, "/a/PORT/health.db"},
		"XDG's":        {"-u STATE_DIRECTORY XDG_STATE_HOME=FOLDER/c", checks, "/c/axle/PORT/health.db"},
		"at home":      {"-u STATE_DIRECTORY XDG_STATE_HOME=relative HOME=FOLDER", checks, "/.local/state/axle/PORT/health.db"},
		"as given":     {"STATE_DIRECTORY=FOLDER/a", checks + " --storage.path=FOLDER/mine", "/mine/health.db"},
		"turned off":   {"STATE_DIRECTORY=FOLDER", checks + " --storage.path=", ""},
		"no checks":    {"STATE_DIRECTORY=FOLDER", newFile(t, "axle.yml", greeting) + " --storage.path=FOLDER", ""},
		"for the demo": {"STATE_DIRECTORY=FOLDER", "--storage.path=FOLDER", ""},
	} {
		t.Run(name, func(t *testing.T) {
			folder, address := t.TempDir(), testserver.ClosedAddr(t)
			fill := strings.NewReplacer("FOLDER", folder, "PORT", testserver.Port(address)).Replace
			withEnv(t, fill(c.env), append(strings.Fields(fill(c.args)), "--web.listen-address="+address)...).stop()
			if got := filesIn(t, folder); got != fill(c.want) {
				t.Errorf("the files are %q, want %q", got, fill(c.want))
			}
		})
	}
}

func TestStoreOpensWhenAReloadBringsChecksAndKeepsNoSecret(t *testing.T) {
	t.Parallel()
	folder, target := t.TempDir(), "http://user:hunter2@"+testserver.ClosedAddr(t)+"/?api_key=hunter2"
	talker := newGreeter(t, "-ERR words of the target\n").address
	checks := func(every string) string {
		return greeting + fmt.Sprintf(`  web: {prober: http}
checks: [{name: mail, module: greeting, every: %s, targets: ['%s']}, {module: web, every: 100ms, targets: ['%s']}]`, every, talker, target)
	}
	file := newFile(t, "axle.yml", greeting)
	p := start(t, file, "--storage.path="+folder)
	replace(t, file, checks("100ms"))
	p.signal(syscall.SIGHUP)
	before := p.awaitDown(talker)
	p.shows("/api/v1/targets?show=down", `"total":2`)
	replace(t, file, checks("1h"))
	p.signal(syscall.SIGHUP)
	p.shows("/config", "1h")
	p.stop()

	if after := downSince(fetch(start(t, file, "--storage.path="+folder).url+"/metrics"), talker); after != before {
		t.Errorf("the first scrape has %q, want %q", after, before)
	}
	stored, err := os.ReadFile(filepath.Join(folder, "health.db"))
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{"hunter2", "HELLO", "words of the target"} {
		if strings.Contains(string(stored), secret) {
			t.Errorf("the store holds %q", secret)
		}
	}
}

// flapper fails every other request.
func flapper(t *testing.T) (url string) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader([]int{http.StatusOK, http.StatusInternalServerError}[requests.Add(1)%2])
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// busyChecks has a dead target, and one whose changes keep the store writing.
func busyChecks(t *testing.T) (file, dead string) {
	dead = testserver.ClosedAddr(t)
	return newFile(t, "axle.yml", greeting+fmt.Sprintf(`  web: {prober: http, timeout: 30s}
checks: [{name: mail, module: greeting, every: 100ms, targets: ['%s']}, {module: web, every: 50ms, targets: ['%s']}]`, dead, flapper(t))), dead
}

func TestDownTargetOutlastsKillsAtRandomMoments(t *testing.T) {
	t.Parallel()
	kills := map[bool]int{false: 1, true: 50}[os.Getenv("AXLE_FULL") == "1"]
	for lane := range 4 {
		t.Run(fmt.Sprint(lane), func(t *testing.T) {
			t.Parallel()
			file, dead := busyChecks(t)
			args := []string{file, "--storage.path=" + t.TempDir()}
			p := start(t, args...)
			want := p.awaitDown(dead)
			p.stop()
			for range kills {
				p = launch(t, command(t, append(args, anyPort)...))
				time.Sleep(rand.N(1200 * time.Millisecond)) // from before the first write until after the second
				_ = p.cmd.Process.Kill()
				<-p.exited
				lacks(t, p.log(), "level=ERROR")
			}
			has(t, fetch(start(t, args...).url+"/metrics"), want, "\naxle_storage_errors 0\n", "\naxle_storage_damaged_files 0\n")
		})
	}
}

// pollsOn waits for a run after this call.
func (p *process) pollsOn() {
	p.t.Helper()
	latest := func() (at time.Time) {
		var page struct {
			Targets []struct {
				LastRun struct{ Time time.Time } `json:"last_run"`
			}
		}
		if json.Unmarshal([]byte(fetch(p.url+"/api/v1/targets")), &page) == nil && len(page.Targets) > 0 {
			at = page.Targets[0].LastRun.Time
		}
		return at
	}
	now := time.Now()
	p.await("a further run", func() bool { return latest().After(now) })
}

func TestDamagedOrLockedStoreIsReportedAndPollingGoesOn(t *testing.T) {
	t.Parallel()
	file, _ := busyChecks(t)
	folder := filepath.Dir(newFile(t, "health.db", strings.Repeat("not a database\n", 5000)))
	first := start(t, file, "--storage.path="+folder)
	first.shows("/metrics", "\naxle_storage_errors 0\n", "\naxle_storage_damaged_files 1\n")
	first.shows("/", "A damaged store has been set aside", "health.db.damaged-1")
	first.pollsOn()

	second := start(t, file, "--storage.path="+folder)
	second.shows("/", "Health is not being stored", "another process is using the file")
	second.pollsOn()
	first.stop()
	second.shows("/metrics", "\naxle_storage_errors 0\n")
}
