package core

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/internal/driver/portable"
)

// inBubble runs fn with a loop on a virtual clock.
func inBubble(t *testing.T, c Config, fn func(*testing.T, *Loop)) {
	synctest.Test(t, func(t *testing.T) {
		l, err := New(portable.Open(), "portable", 1, c)
		if err != nil {
			t.Fatal(err)
		}
		defer func() {
			if err := l.Close(context.Background(), false); err != nil {
				t.Error(err)
			}
		}()
		fn(t, l)
	})
}

func runFor(t *testing.T, l *Loop, d time.Duration) {
	t.Helper()
	if _, err := l.RunUntil(t.Context(), l.Deadline(d), func() bool { return false }); err != nil {
		t.Fatal(err)
	}
}

// stall starts n steps that end with release or their context, and counts those begun.
func stall(l *Loop, n int, release <-chan struct{}) *atomic.Int32 {
	begun := new(atomic.Int32)
	for range n {
		l.OffloadHandshake(func(ctx context.Context) {
			begun.Add(1)
			select {
			case <-release:
			case <-ctx.Done():
			}
		}, func(error) {})
	}
	return begun
}

func TestStalledHandshakesDoNotThrottleTheRest(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, l *Loop) {
		stall(l, handshakeWorkers, nil)
		const steps = 100
		done := 0
		for range steps {
			l.OffloadHandshake(func(context.Context) {}, func(error) { done++ })
		}
		runFor(t, l, 3*slowHandshake)
		if done != steps {
			t.Errorf("%d of %d steps are done", done, steps)
		}
	})
}

func TestHandshakesRunFewAtATimeAndNeverMoreThanWorkers(t *testing.T) {
	const workers = 7
	inBubble(t, Config{Workers: workers}, func(t *testing.T, l *Loop) {
		for range 2 { // The second round shows that the lane narrows again.
			release := make(chan struct{})
			begun := stall(l, 20, release)
			runFor(t, l, slowHandshake/2)
			if begun.Load() > handshakeWorkers {
				t.Errorf("%d steps began at once", begun.Load())
			}
			if waiting := l.Snapshot().HandshakesWaiting; waiting != 20-handshakeWorkers {
				t.Errorf("%d steps are said to wait", waiting)
			}
			runFor(t, l, time.Second)
			if begun.Load() != workers {
				t.Errorf("%d stalled steps began, want %d", begun.Load(), workers)
			}
			close(release)
			runFor(t, l, time.Millisecond)
			if begun.Load() != 20 || !l.isIdle() {
				t.Fatalf("%d steps began in all, or something is left", begun.Load())
			}
		}
	})
}

func TestCloseCancelsHandshakesThatRunAndThatWait(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, l *Loop) {
		begun := stall(l, 10, nil)
		if err := l.Close(t.Context(), false); err != nil || begun.Load() != handshakeWorkers {
			t.Errorf("Close gave %v, after %d steps had begun", err, begun.Load())
		}
	})
}
