package axle_test

import (
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
)

// pauseInATurn runs the test again in a child process, where a handler stops the
// process and then calls afterwards. It returns what the child printed.
func pauseInATurn(t *testing.T, handler slog.Handler, afterwards func()) (printed string, isChild bool) {
	const asChild, slowTurn = "AXLE_TEST_PAUSED_CHILD", sec
	if os.Getenv(asChild) != "" {
		f := newFixture(t, axle.Options{SlowTurn: slowTurn, Logger: slog.New(handler)})
		f.Defer(func() {
			check(t, syscall.Kill(os.Getpid(), syscall.SIGSTOP))
			_, err := io.ReadAll(os.Stdin) // The signal may take a moment to reach this thread.
			check(t, err)
			afterwards()
		})
		f.drain()
		return "", true
	}
	var output strings.Builder
	child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.timeout=1m", "-test.run=^"+t.Name()+"$")
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), asChild+"=1"), &output, &output
	stdin, err := child.StdinPipe()
	check(t, err)
	check(t, child.Start())
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(child.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		t.Fatalf("the child did not stop: status %v, %v", status, err)
	}
	time.Sleep(2*slowTurn + 100*ms)
	check(t, stdin.Close())
	check(t, child.Process.Signal(syscall.SIGCONT))
	if err := child.Wait(); err != nil {
		t.Fatalf("in the child: %v\n%s", err, &output)
	}
	return output.String(), false
}

func TestPauseOfTheProcessIsNotBlamedOnAHandler(t *testing.T) {
	t.Parallel()
	// Not time.Sleep, which just after a pause can oversleep by as long as the pause was.
	linger := func() { _ = syscall.Nanosleep(&syscall.Timespec{Nsec: 50e6}, nil) }
	// The loop may be the first to wake, or the watchdog.
	for name, afterwards := range map[string]func(){"ends": nothing, "lingers": linger} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log, isChild := pauseInATurn(t, slog.NewTextHandler(os.Stderr, nil), afterwards)
			if !isChild && (strings.Count(log, "WARN") != 1 || !strings.Contains(log, "paused or short of CPU")) {
				t.Errorf("want one warning, of the pause, got:\n%s", log)
			}
		})
	}
}

func TestHandlerThatBlocksAfterAPauseIsStillTraced(t *testing.T) {
	t.Parallel()
	stalls := newStallLog()
	log, isChild := pauseInATurn(t, slog.NewMultiHandler(slog.NewTextHandler(os.Stderr, nil), stalls), func() { <-stalls.stacks })
	if !isChild {
		mentions(t, log, "a turn is holding up the loop", t.Name(), "a turn held up the loop")
	}
}
