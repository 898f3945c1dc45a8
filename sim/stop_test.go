package sim_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

func idlesUntilTheEnd(ctx context.Context, _ *sim.Net) { <-ctx.Done() }

// TestCounting has a program, loops and a goroutine, and prints its digest.
func TestCounting(t *testing.T) {
	flags, isChild := os.LookupEnv("COUNTING_FLAGS")
	if !isChild {
		t.Skip("this is a child of the tests of AXLE_STOP and coverage")
	}
	program := sim.Build(t, "./testdata/files", sim.BuildOptions{Flags: strings.Fields(flags)})
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, sim.Faults{Latency: ms, Jitter: ms})
		p := w.Exec("a", sim.Command{Program: program, Args: []string{"count"}})
		coro.Spawn(s.server, sleepsForEver)
		if sim.Exact() {
			w.Go("idle", idlesUntilTheEnd)
		}
		near, _ := s.connect(port.Options{})
		for range 45 {
			near.write("x")
			s.run(100 * ms)
		}
		p.Signal(os.Kill)
		if os.Getenv(mistakeVariable) != "" {
			defer s.run(time.Hour)
			defer w.Exec("a", sim.Command{Program: program, Args: []string{"no such scene"}})
		}
		w.Exec("b", sim.Command{Program: program, Args: []string{"count"}})
		s.run(1500 * ms)
		w.Crash("b")
		w.Exec("c", sim.Command{Program: program, Args: []string{"count"}})
		w.Exec("c", sim.Command{Program: program, Args: []string{"fill"}})
		s.run(1500 * ms)
		fmt.Printf("digest %x, output %q\n", w.Digest(), p.Output())
	})
}

func counting(t *testing.T, env ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], "-test.v", "-test.run=^TestCounting$")
	cmd.Env = append(append(os.Environ(), "COUNTING_FLAGS="), env...)
	return cmd
}

// countingOutput skips the test where programs cannot be simulated.
func countingOutput(t *testing.T, env ...string) string {
	t.Helper()
	out, _ := counting(t, env...).CombinedOutput() // The callers look at the verdict.
	if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("%s", out)
	}
	return string(out)
}

var digestLine = regexp.MustCompile(`digest .*`)

// whileHeld calls release with what the held run has printed, and returns the rest.
func whileHeld(t *testing.T, release func(shown, marker string), env ...string) string {
	t.Helper()
	cmd := counting(t, append(env, "AXLE_SEED=1")...)
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	cmd.Stderr = cmd.Stdout
	succeed(cmd.Start())
	var shown strings.Builder
	for {
		line, err := out.ReadString('\n')
		if err != nil {
			t.Fatalf("the run was not held:\n%s", &shown)
		}
		shown.WriteString(line)
		if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "rm "); ok {
			release(shown.String(), marker)
			break
		}
	}
	rest := must(io.ReadAll(out))
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v\n%s", err, rest)
	}
	return string(rest)
}

func TestStopShowsAHostAndChangesNothing(t *testing.T) {
	want := digestLine.FindString(countingOutput(t))
	says(t, want, `count 5`)
	stops := map[string]string{
		"a@2.5s":    `(?s)goroutines of files on a:.*time\.Sleep.*main\.count.*dlv attach \d+ --init \S+ +# files\n`,
		"server@3s": `(?s)server: \S+sleepsForEver.*dlv attach \d+ +# the test`,
		"a @ 6.25s": `No program, coroutine or goroutine runs on a|on all hosts`,
	}
	if sim.Exact() {
		stops["idle@2s"] = `idlesUntilTheEnd`
	}
	for stop, pattern := range stops {
		rest := whileHeld(t, func(shown, marker string) {
			says(t, shown, `seed 1 is held just before`, pattern)
			succeed(os.Remove(marker))
		}, "AXLE_STOP="+stop)
		equal(t, "after "+stop, digestLine.FindString(rest), want)
	}
}

func TestReportAndTimelineEndWithTheProgramThatFailed(t *testing.T) {
	directory := t.TempDir()
	out := countingOutput(t, mistakeVariable+"=panic", "AXLE_TIMELINE="+directory)
	says(t, out, `(?s)The last events:.* 5\.0\d+s  a \| count 5\n.*c creates file\n.* a \| panic: .*a ends files with status 2\n +Coroutines that`)
	page := string(must(os.ReadFile(filepath.Join(directory, "TestCounting-1.html"))))
	says(t, page, `<td class="">count 5<`, `<div class="ended" style="left: 6\d\.\d+%; width: 3\d`)
	equal(t, "later output is drawn", strings.Contains(page, "count 100"), false)
}

func TestStopThatCannotHappenFails(t *testing.T) {
	for stop, complaint := range map[string]string{
		"a":     `AXLE_STOP is "a"; it must be a host and a time`,
		"a@1h":  `the run ended before 1h`,
		"z@1ms": `there is no host "z"`,
	} {
		says(t, countingOutput(t, "AXLE_SEED=1", "AXLE_STOP="+stop), complaint, "--- FAIL")
	}
	says(t, countingOutput(t, "AXLE_SEED=", "AXLE_STOP=a@1s"), `AXLE_STOP needs \$AXLE_SEED`)
}

func TestDelveAttachesToAHeldProgram(t *testing.T) {
	testserver.Slow(t)
	delve := testserver.Program(t, "dlv")
	const withSymbols = "GOFLAGS=-buildvcs=false"
	want := digestLine.FindString(countingOutput(t, withSymbols))
	rest := whileHeld(t, func(shown, _ string) {
		args := strings.Fields(regexp.MustCompile(`dlv (attach .*)#`).FindStringSubmatch(shown)[1])
		cmd := exec.CommandContext(t.Context(), delve, append(args, "--allow-non-terminal-interactive", "--check-go-version=false")...)
		cmd.Dir = t.TempDir()
		cmd.Stdin = strings.NewReader("break main.say\ncontinue\nprint n\nlist fmt.Println\nnext\nclearall\nquit\nn\n") // It asks whether to kill the process.
		out, _ := cmd.CombinedOutput()
		says(t, string(out), `main\.say\(\) .*hits`, `(?m)\b3$`, `go:noinline`, `Println formats`)
	}, "AXLE_STOP=a@2.5s", withSymbols)
	equal(t, "after Delve", digestLine.FindString(rest), want)
}

func TestCoverageCountsEveryProcessHoweverItEnds(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "new")
	out := countingOutput(t, "COUNTING_FLAGS=-cover -covermode=count", "AXLE_SEEDS=1-3", "AXLE_JOBS=2", "GOCOVERDIR="+directory)
	says(t, out, `testdata/files\s+coverage: [1-9][\d.]*% of statements`, `output "count 1\\n`, "--- PASS")
	profile := filepath.Join(directory, "profile")
	must(exec.CommandContext(t.Context(), "go", "tool", "covdata", "textfmt", "-i", directory, "-o", profile).Output())
	blocks := string(must(os.ReadFile(profile)))
	source := string(must(os.ReadFile("testdata/files/main.go")))
	// In each seed, a killed process says five numbers, one that crashes says one, and so does one that is left running.
	for function, calls := range map[string]int{"say": 3 * (5 + 1 + 1), "fill": 3, "escape": 0} {
		before, _, _ := strings.Cut(source, "func "+function)
		line := 1 + strings.Count(before, "\n")
		says(t, blocks, fmt.Sprintf(`(?m)main\.go:(%d|%d)\.\d+,\S+ \d+ %d$`, line, line+1, calls))
	}
}
