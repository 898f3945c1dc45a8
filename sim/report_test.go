package sim_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

const markup = `<img src=x onerror="alert(1)">`

func sleepsForEver(c *coro.Co) error { return c.Sleep(1000 * time.Hour) }

func ignoresItsContext(context.Context, *sim.Net) { time.Sleep(2 * time.Hour) }

func locksAcrossAWait(mu *sync.Mutex) {
	mu.Lock()
	defer mu.Unlock()
	time.Sleep(time.Second)
}

// failures are runs that fail on purpose.
var failures = map[string]func(*scene){
	"busy": func(s *scene) {
		s.Partition("client", "server")
		s.Heal("client", "server")
		s.Host("<i>", axle.Options{})
		near, _ := s.connect(port.Options{})
		for range 1000 {
			near.write(markup)
			s.run(ms)
		}
		coro.Spawn(s.server, sleepsForEver)
		s.Logf("client", "%s", markup)
		s.t.Error("wrong answer")
	},
	"leak": func(s *scene) { s.Go("server", ignoresItsContext); s.run(0) },
	"panic": func(s *scene) {
		s.Go("server", func(context.Context, *sim.Net) { panic("in a process") })
		s.run(0)
	},
	"mutex": func(s *scene) {
		var mu sync.Mutex
		for range 2 {
			s.Go("server", func(context.Context, *sim.Net) { locksAcrossAWait(&mu) })
		}
		s.run(time.Minute)
	},
	"pipe": func(s *scene) {
		s.Go("server", func(context.Context, *sim.Net) {
			r, w, _ := os.Pipe() // Without one, the test below finds nothing said.
			defer w.Close()
			must(r.Read([]byte{0}))
		})
		s.run(0)
	},
	// It fails if the server restarts after the client has.
	"chaos": func(s *scene) {
		restarted := map[string]time.Duration{}
		s.Chaos(sim.ChaosOptions{Restart: func(host string) {
			s.Host(host, axle.Options{})
			restarted[host] = s.now()
			if restarted["client"] > 0 && restarted["server"] > restarted["client"] {
				s.t.Fatal("out of order")
			}
		}})
		s.run(time.Minute)
	},
}

func TestFailure(t *testing.T) {
	fail, ok := failures[os.Getenv(mistakeVariable)]
	if !ok {
		t.Skip("this is a child of the tests of reports")
	}
	sim.Test(t, sim.Options{Seed: 1, Runs: 20}, func(t *testing.T, w *sim.World) { fail(newScene(t, w, sim.Faults{Latency: ms})) })
}

func says(t *testing.T, out string, patterns ...string) {
	t.Helper()
	for _, p := range patterns {
		if !regexp.MustCompile(p).MatchString(out) {
			t.Errorf("no %q in:\n%s", p, out)
		}
	}
}

func TestReportHasFaultsFoldedTrafficAndCoroutines(t *testing.T) {
	t.Setenv("AXLE_DEBUG", "") // With it, a coroutine is named by where it was spawned.
	out := failingChild(t, "^TestFailure$", "busy", "")
	says(t, out, `become \{Latency:1ms\}`, "client <-> server is partitioned", `writes \d+ bytes \(\d+ times\)`, `server: .*sleepsForEver`)
	equal(t, "short", strings.Count(out, "\n") < 30, true)
}

func TestTimelineKeepsNamesAndBytesAsText(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	t.Setenv("AXLE_TIMELINE", folder)
	says(t, failingChild(t, "^TestFailure$", "busy", ""), `TestFailure-1\.html`)
	page := string(must(os.ReadFile(filepath.Join(folder, "TestFailure-1.html"))))
	says(t, page, `<th>&lt;i&gt;`, `<code>&#34;&lt;img src=x`, `class="connection" style="left: [\d.]+%`, "cannot reach server")
	says(t, page, `min-width: calc\(7em \+ 3 \* 10em\)`) // On a phone, each host keeps a readable column.
	equal(t, "markup", regexp.MustCompile(`<img|<i>|<script|ZgotmplZ`).FindString(page), "")
}

func TestGoroutineThatStaysIsNamed(t *testing.T) {
	says(t, failingChild(t, "^TestFailure$", "leak", ""), `sleep \(durable\) in \S+ignoresItsContext at \S+report_test.go:\d+`, "seed 1 failed")
}

func TestPanicOfAProcessNamesItsHost(t *testing.T) {
	says(t, failingChild(t, "^TestFailure$", "panic", ""), "host server: panic: in a process", "seed 1 failed")
}

func TestMutexHeldAcrossAWaitIsNamed(t *testing.T) {
	if sim.Exact() {
		play(t, sim.Faults{}, func(_ *testing.T, s *scene) { failures["mutex"](s) })
		return
	}
	t.Parallel()
	says(t, failingChild(t, "^TestFailure$", "mutex", ""),
		"A mutex is held across a wait", `sync.Mutex.Lock in \S+locksAcrossAWait at \S+report_test.go:\d+`, `time\.Sleep`, "AXLE_SEED=1 ")
}

func TestRealInputIsNamed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a read of a pipe is a system call there, which might end")
	}
	t.Parallel()
	says(t, failingChild(t, "^TestFailure$", "pipe", ""), "does real I/O", `IO wait in \S+ at \S+report_test.go:\d+`)
}

func TestChaosIsShrunkToTheFaultsThatMatter(t *testing.T) {
	out := failingChild(t, "^TestFailure$", "chaos", "")
	equal(t, "failures shown", strings.Count(out, "out of order"), 1)
	line := regexp.MustCompile(`(?:only|needs) 2 of the \d+ faults of Chaos:\n.* crash .*\n.* crash .*\n.*\n\s+AXLE_SEED=(\d+) AXLE_FAULTS=(\d+),(\d+) go `).FindStringSubmatch(out)
	if line == nil {
		t.Fatal(out)
	}
	t.Setenv("AXLE_FAULTS", line[2]+","+line[3])
	again := failingChild(t, "^TestFailure$", "chaos", line[1])
	says(t, again, "out of order", `\$AXLE_FAULTS kept of Chaos:\n.* #`+line[2]+" crash ")
	equal(t, "other faults", regexp.MustCompile("partitioned|stalls|blocked").FindString(again), "")
	t.Setenv("AXLE_FAULTS", "some")
	says(t, failingChild(t, "^TestFailure$", "chaos", line[1]), `\$AXLE_FAULTS is "some"`)
}

func TestChaosKeepsToItsHostsAndEnds(t *testing.T) {
	var trace strings.Builder
	sim.Test(t, sim.Options{Seed: 1, Runs: 5, Trace: &trace}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, sim.Faults{})
		w.Chaos(sim.ChaosOptions{Every: time.Second})
		w.Host("bystander", axle.Options{})
		s.run(time.Minute)
		began := s.now()
		near, _ := s.connect(port.Options{})
		equal(t, "connected after", near.at[port.Connect]-began, 0)
	})
	says(t, trace.String(), "is partitioned", "is blocked", "stalls for", "connections reset", "is accepted")
	equal(t, "forbidden", regexp.MustCompile("crashes|bystander (<|-|stalls)|> bystander").FindString(trace.String()), "")
}

func TestGoroutinesHaveAnHourToReturn(t *testing.T) {
	returned := 0
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		stop := make(chan struct{})
		t.Cleanup(func() { close(stop) })
		s.Go("server", func(ctx context.Context, _ *sim.Net) {
			<-ctx.Done()
			<-stop
			time.Sleep(59 * time.Minute)
			returned++
		})
		s.run(0)
	})
	equal(t, "returned", returned, 3)
}
