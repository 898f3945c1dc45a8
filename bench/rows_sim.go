package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func init() {
	const day = 24 * time.Hour
	register(row{
		id: "sim/day", work: "CPU time for a simulated day of 100 hosts that each poll the 99 others once a minute (14 million polls), from half an hour of it",
		ours: simulatedPolling(day), limit: float64(time.Minute), slices: 3,
		unit: func(ns float64) string { return asDuration(ns) + ", " + figure(float64(day)/ns) + " times real time" },
	})
}

// simulatedPolling gives the CPU time that span of simulated time takes. A
// simulation needs a test binary, so it builds one. The test checks that every
// poll was answered, and each slice pays for making the 9,900 connections.
func simulatedPolling(span time.Duration) side {
	return func(b *bench) func() sample {
		compiler, err := exec.LookPath("go")
		if err != nil {
			b.Skipf("go is not installed")
		}
		folder, err := os.MkdirTemp("", "axle-bench")
		b.check(err)
		b.Cleanup(func() { _ = os.RemoveAll(folder) })
		run := func(name string, args ...string) (cpu time.Duration) {
			cmd := exec.Command(name, args...)
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%s: %v\n%s", name, err, out)
			}
			return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		test := filepath.Join(folder, "torture.test")
		run(compiler, "test", "-C", "..", "-c", "-o", test, "./internal/torture")

		minutes := b.size(30, 1)
		return func() sample {
			cpu := run(test, "-test.run=^TestHostsPollEachOther$", fmt.Sprint("-minutes=", minutes))
			return sample{Cost: float64(cpu) * span.Minutes() / float64(minutes)}
		}
	}
}
