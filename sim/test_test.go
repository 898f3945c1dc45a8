package sim_test

import (
	"context"
	"crypto/rand"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

// digests returns, for each run, the digest of a conversation that sends text.
func digests(t *testing.T, o sim.Options, text func(*scene) string) (all []uint64) {
	sim.Test(t, o, func(t *testing.T, w *sim.World) {
		s := newScene(t, w, sim.Faults{Jitter: ms, Split: true})
		near, _ := s.connect(port.Options{})
		near.write(text(s))
		s.run(time.Second)
		all = append(all, w.Digest())
	})
	return all
}

func saying(text string) func(*scene) string { return func(*scene) string { return text } }

func TestSeedDecidesTheDigest(t *testing.T) {
	t.Setenv("AXLE_SEED", "")
	random := func(s *scene) string { return strings.Repeat("x", 1+s.client.Rand().IntN(1000)) }
	first := digests(t, sim.Options{Seed: 7, Runs: 20}, random)
	equal(t, "the same seeds again", slices.Equal(digests(t, sim.Options{Seed: 7, Runs: 20}, random), first), true)
	equal(t, "seeds count up", digests(t, sim.Options{Seed: 9}, random)[0], first[2])
	equal(t, "distinct digests", len(slices.Compact(slices.Sorted(slices.Values(first)))), 20)
	one, another := digests(t, sim.Options{}, random), digests(t, sim.Options{}, random)
	equal(t, "two random seeds agree", one[0] == another[0], false)

	t.Setenv("AXLE_SEED", "10")
	equal(t, "the variable replays one run", slices.Equal(digests(t, sim.Options{Seed: 7, Runs: 20}, random), first[3:4]), true)
}

func TestDigestCoversBytesAndTimers(t *testing.T) {
	o := sim.Options{Seed: 1}
	plain := digests(t, o, saying("aa"))[0]
	equal(t, "other bytes agree", digests(t, o, saying("ab"))[0] == plain, false)
	timed := func(s *scene) string {
		s.server.After(500*ms, func() {})
		return "aa"
	}
	equal(t, "one more timer agrees", digests(t, o, timed)[0] == plain, false)
}

func TestCryptoIsSeededOnlyOnRequest(t *testing.T) {
	secret := func(*scene) string { return rand.Text() }
	for _, seeded := range []bool{true, false} {
		o := sim.Options{Seed: 1, SeedCrypto: seeded}
		first, second := digests(t, o, secret), digests(t, o, secret)
		equal(t, "repeats", first[0] == second[0], seeded)
	}
}

const mistakeVariable = "SIM_TEST_MISTAKE"

// mistakes are ways for a run to fail, with what the output must then say.
var mistakes = map[string]struct {
	make func(*scene)
	says string
}{
	"error": {func(s *scene) { s.t.Error("wrong answer") }, "wrong answer"},
	"going on": {func(s *scene) {
		s.t.Error("an hour ago")
		s.client.Every(time.Second, func() {})
		s.run(time.Hour)
	}, "an hour ago"},
	"fatal":   {func(s *scene) { s.client.Defer(func() { s.t.Fatal("in a callback") }); s.run(0) }, "in a callback"},
	"panic":   {func(*scene) { panic("in the test") }, "in the test"},
	"leak":    {func(*scene) { go func() { select {} }() }, "blocked goroutines remain"},
	"closing": {func(s *scene) { s.client.Defer(func() { panic("at the end") }) }, "closing a loop of host client: panic: at the end"},
	"offload": {func(s *scene) {
		axle.Offload(s.client, func(context.Context) (int, error) { select {} }, func(int, error) {})
	}, "deadlock"},
	"host":     {func(s *scene) { s.Partition("client", "sever") }, `there is no host "sever"`},
	"name":     {func(s *scene) { s.Host("localhost", axle.Options{}) }, `"localhost" cannot name a host`},
	"options":  {func(s *scene) { s.Host("a", axle.Options{Workers: -1}) }, "host a: axle: Workers is -1"},
	"chance":   {func(s *scene) { s.SetFaults(sim.Faults{Loss: math.NaN()}) }, "Faults.Loss is NaN"},
	"negative": {func(s *scene) { s.SetFaults(sim.Faults{Latency: -ms}) }, "Faults.Latency is -1ms"},
}

// TestMistake fails on purpose, in a child process, at its third seed.
func TestMistake(t *testing.T) {
	mistake, ok := mistakes[os.Getenv(mistakeVariable)]
	if !ok {
		t.Skip("this is a child of the tests of failure")
	}
	t.Run("it's (sub)", func(t *testing.T) {
		runs := 0
		sim.Test(t, sim.Options{Seed: 40, Runs: 5}, func(t *testing.T, w *sim.World) {
			s := newScene(t, w, sim.Faults{Jitter: ms})
			near, _ := s.connect(port.Options{})
			near.write("hello")
			s.run(time.Second)
			runs++
			if runs >= 3 || os.Getenv("AXLE_SEED") != "" {
				mistake.make(s)
			}
		})
	})
}

// tester is the command that runs these tests.
func tester() string {
	if sim.Exact() {
		return "go run github.com/axle/axle/cmd/simtest"
	}
	return "go test"
}

func failingChild(t *testing.T, pattern, mistake, seed string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", pattern)
	cmd.Env = append(os.Environ(), mistakeVariable+"="+mistake, "AXLE_SEED="+seed)
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Fatalf("the child passed:\n%s", out)
	}
	return string(out)
}

func TestFailurePrintsSeedEventsAndCommand(t *testing.T) {
	for name, mistake := range mistakes {
		t.Run(name, func(t *testing.T) {
			out := failingChild(t, "^TestMistake$", name, "")
			for _, want := range []string{mistake.says, "seed 42 failed", "reads 5 bytes", "AXLE_SEED=42 " + tester() + " -run '^TestMistake$/"} {
				if !strings.Contains(out, want) {
					t.Errorf("no %q in:\n%s", want, out)
				}
			}
			equal(t, "reports", strings.Count(out, "The last events"), 1)
			if !sim.Exact() { // There a fatal panic repeats the command.
				equal(t, "commands", strings.Count(out, "Replay it"), 1)
			}
		})
	}
}

func TestPrintedCommandReplaysTheFailure(t *testing.T) {
	report := regexp.MustCompile(`(?s)sim: seed \d+ failed.*AXLE_SEED=(\d+) ` + tester() + ` -run '(.*)' github\.com/\S+/axle/sim(_test)?\n`)
	first := report.FindStringSubmatch(failingChild(t, "^TestMistake$", "error", ""))
	if first == nil {
		t.Fatal("no command was printed")
	}
	equal(t, "the package is one that go test takes", first[3], "")
	again := failingChild(t, strings.ReplaceAll(first[2], `'\''`, "'"), "error", first[1])
	equal(t, "report", report.FindString(again), first[0])
}

func TestBadSeedVariableIsRefused(t *testing.T) {
	if out := failingChild(t, "^TestMistake$", "error", "soon"); !strings.Contains(out, `$AXLE_SEED is "soon"`) {
		t.Error(out)
	}
}

func TestExample(t *testing.T) { lineCrossesAPartition(t) }
