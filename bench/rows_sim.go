package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

func init() {
	const day = 24 * time.Hour
	register(row{
		id: "sim/day", work: "CPU time for a simulated day of 100 hosts that each poll the 99 others once a minute (14 million polls), from half an hour of it",
		ours: simulatedPolling(day), limit: float64(time.Minute), slices: 3,
		unit: func(ns float64) string { return asDuration(ns) + ", " + figure(float64(day)/ns) + " times real time" },
	}, row{
		id: "sim/raft", work: "CPU time for a simulated second of three hashicorp/raft members and two HTTP clients, under `Chaos` with crashes and with simtest",
		ours: simulatedRaft, limit: float64(time.Second / 300), slices: 5,
		unit: func(ns float64) string {
			return asDuration(ns) + ", " + figure(float64(time.Second)/ns) + " times real time"
		},
	}, row{
		id: "sim/etcd", work: "Real time for a simulated minute of three etcd programs and a client, at about 15 requests a second, with five kills",
		ours: simulatedMinute("etcd"), limit: float64(time.Minute / 30), slices: 5, unit: asShareOfMinute,
	}, row{
		id: "sim/nats", work: "The same with nats-server and JetStream, at about 10 messages a second",
		ours: simulatedMinute("nats"), limit: float64(time.Minute / 90), slices: 5, unit: asShareOfMinute,
	})
}

func asShareOfMinute(ns float64) string {
	return asDuration(ns) + ", " + figure(float64(time.Minute)/ns) + " times real time"
}

// simulatedMinute runs a test of examples/programs, with another seed for each slice.
// The test's own figure leaves the build out.
func simulatedMinute(program string) side {
	return func(b *bench) func() sample {
		directory := filepath.Join("..", "examples", "programs", program)
		test, seed := buildTest(b, []string{"test", "-C", directory}, "."), 0
		return func() sample {
			seed++
			out, _ := runToEnd(b, "env", "-C", directory, fmt.Sprint("AXLE_SEED=", seed), test, "-test.v", "-test.run=^TestMinuteWithFiveKills$")
			return sample{Cost: float64(loggedDuration(b, "took", out))}
		}
	}
}

// loggedDuration finds the duration that a test has printed after a word.
func loggedDuration(b *bench, word string, out []byte) time.Duration {
	said := regexp.MustCompile(word + ` (\S+);`).FindSubmatch(out)
	if said == nil {
		b.Fatalf("the test did not say how long it %s:\n%s", word, out)
	}
	d, err := time.ParseDuration(string(said[1]))
	b.check(err)
	return d
}

// simulatedPolling gives the CPU time that span of simulated time takes. The test
// checks that every poll was answered, and each slice pays for making the 9,900
// connections.
func simulatedPolling(span time.Duration) side {
	return func(b *bench) func() sample {
		test := buildTest(b, []string{"test", "-C", ".."}, "./internal/torture")
		minutes := b.size(30, 1)
		return func() sample {
			_, cpu := runToEnd(b, test, "-test.run=^TestHostsPollEachOther$", fmt.Sprint("-minutes=", minutes))
			return sample{Cost: float64(cpu) * span.Minutes() / float64(minutes)}
		}
	}
}

// simulatedRaft includes the test's checks of linearizability, and the start of its process.
// Every seed has the same mix of faults, since the mix decides how much the store does in a second.
func simulatedRaft(b *bench) func() sample {
	test := buildTest(b, []string{"run", "-C", "..", "./cmd/simtest", "-C", "examples/simulation", "-vet=off"}, "./kv")
	return func() sample {
		out, cpu := runToEnd(b, "env", "AXLE_WITHOUT=aim,variety", test, "-test.v", "-test.run=^TestStoreIsLinearizable", "-alone=false", fmt.Sprint("-seeds=", b.size(30, 1)))
		return sample{Cost: float64(cpu) / loggedDuration(b, "simulated", out).Seconds()}
	}
}

// buildTest returns a package's test binary, which a simulation needs.
func buildTest(b *bench, tester []string, pkg string) string {
	compiler, err := exec.LookPath("go")
	if err != nil {
		b.Skipf("go is not installed")
	}
	folder, err := os.MkdirTemp("", "axle-bench")
	b.check(err)
	b.Cleanup(func() { _ = os.RemoveAll(folder) })
	test := filepath.Join(folder, "sim.test")
	runToEnd(b, compiler, append(tester, "-c", "-o", test, pkg)...)
	return test
}

func runToEnd(b *bench, name string, args ...string) (output []byte, cpu time.Duration) {
	cmd := exec.Command(name, args...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", name, err, output)
	}
	return output, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
