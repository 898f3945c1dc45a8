package axle_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
)

func TestTimerThatFallsDueInAChainOfDefersFiresBeforeTheNextLink(t *testing.T) {
	for armedAt := 1; armedAt < 300; armedAt += 7 {
		synctest.Test(t, func(t *testing.T) {
			l, err := axle.New(axle.Options{Backend: axle.Portable})
			if err != nil {
				t.Fatal(err)
			}
			defer l.Close()
			links, firedAt := 0, 0
			var link func()
			link = func() {
				links++
				switch links {
				case armedAt:
					l.After(time.Millisecond, func() { firedAt = links })
				case armedAt + 3:
					time.Sleep(time.Millisecond)
				}
				if links < 400 {
					l.Defer(link)
				}
			}
			l.Defer(link)
			if err := l.RunUntilIdle(t.Context()); err != nil || firedAt != armedAt+3 {
				t.Errorf("the timer fell due in link %d and fired after %d (%v)", armedAt+3, firedAt, err)
			}
			if s := l.Stats(); s.Turns != 400 || s.BusyTime != time.Millisecond {
				t.Errorf("Stats has %d turns and %v of work", s.Turns, s.BusyTime)
			}
		})
	}
}
