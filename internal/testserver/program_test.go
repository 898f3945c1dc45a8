package testserver_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/axle/axle/internal/testserver"
)

// A witness records how a test would have ended.
type witness struct {
	*testing.T
	end string
}

func (w *witness) Fatalf(format string, args ...any) { w.stop("fail: " + fmt.Sprintf(format, args...)) }
func (w *witness) Skipf(format string, args ...any)  { w.stop("skip: " + fmt.Sprintf(format, args...)) }

func (w *witness) stop(end string) {
	w.end = end
	runtime.Goexit()
}

func endOf(t *testing.T, test func(testserver.T)) string {
	w := &witness{T: t}
	var running sync.WaitGroup
	running.Go(func() { test(w) })
	running.Wait()
	return w.end
}

func TestMissingProgramSkipsButFailsInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skip: ", "true": "fail: "} {
		t.Setenv("CI", ci)
		got := endOf(t, func(t testserver.T) { testserver.Program(t, "no-such-program") })
		if !strings.HasPrefix(got, want+"testserver: no-such-program is not installed") {
			t.Errorf("CI=%s: %q", ci, got)
		}
	}
}

func TestServerThatEndsEarlyFailsWithItsOutput(t *testing.T) {
	sh := testserver.Program(t, "sh")
	got := endOf(t, func(t testserver.T) {
		testserver.Command(t, testserver.ClosedAddr(t), sh, "-c", "echo bad setting; exit 3")
	})
	if !strings.Contains(got, "exit status 3") || !strings.Contains(got, "bad setting") {
		t.Errorf("got %q", got)
	}
}
