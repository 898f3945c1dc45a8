package sim_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sched"
	"github.com/axle/axle/sim"
)

func TestTimeJumpsToTheNextEvent(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		const week = 7 * 24 * time.Hour
		var fired time.Duration
		s.server.After(week, func() { fired = s.server.Now().Sub(s.began) })
		s.run(week - 1)
		equal(t, "fired early", fired, 0)
		equal(t, "time.Now", s.now(), week-1)
		s.run(1)
		equal(t, "fired at the last instant of Run", fired, week)
	})
}

func TestRunOfZeroDoesWhatIsDueNow(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		s.listen(s.server, "tcp", ":80", port.Options{}).echo = true
		near := s.dial(s.client, "tcp", "server:80", port.Options{})
		near.write("hello")
		s.run(0)
		equal(t, "echo", near.text, "hello")
		equal(t, "time", s.now(), 0)
	})
}

func TestLongestRunEndsWhenNothingIsLeft(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		fired := false
		s.client.After(time.Hour, func() { fired = true })
		s.client.After(math.MaxInt64, func() { t.Error("the longest timer fired") })
		s.run(math.MaxInt64)
		equal(t, "fired", fired, true)
	})
}

func TestRunningOneLoopDrivesTheWorld(t *testing.T) {
	play(t, sim.Faults{Latency: 10 * ms}, func(t *testing.T, s *scene) {
		s.listen(s.server, "tcp", ":80", port.Options{}).echo = true
		near := s.dial(s.client, "tcp", "server:80", port.Options{})
		near.write("hello")
		if _, err := port.Wait(t.Context(), s.client, time.Second, near.port); err != nil {
			t.Fatal(err)
		}
		equal(t, "echo", near.text, "hello")
		equal(t, "two round trips", s.now(), 40*ms)

		s.server.After(time.Minute, s.client.Stop)
		equal(t, "Run until another host stops it", s.client.Run(t.Context()), nil)
		equal(t, "time", s.now(), time.Minute+40*ms)

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		equal(t, "Run until its context ends", s.client.Run(ctx), context.DeadlineExceeded)
		equal(t, "time", s.now(), time.Hour+time.Minute+40*ms)
	})
}

func TestShutdownDrivesTheWorld(t *testing.T) {
	play(t, sim.Faults{Latency: ms, Buffer: 100}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		text := strings.Repeat("x", 10_000)
		near.write(text)
		equal(t, "Shutdown", s.client.Shutdown(t.Context()), nil)
		equal(t, "bytes received", len(far.text), len(text))
	})
}

func TestCallbackMayShutAnotherHostDown(t *testing.T) {
	play(t, sim.Faults{Latency: ms}, func(t *testing.T, s *scene) {
		near, far := s.connect(port.Options{})
		far.write("bye")
		s.Host("operator", axle.Options{}).Defer(func() { equal(t, "Shutdown", s.server.Shutdown(t.Context()), nil) })
		s.run(time.Second)
		equal(t, "text", near.text, "bye")
		equal(t, "closed", near.heard(port.Close), true)
	})
}

func TestLoopMayRunOnAGoroutineOfItsOwn(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		ticks := 0
		s.server.Every(time.Second, func() { ticks++ })
		go func() { _ = s.client.Run(context.Background()) }() // The world's end stops it.
		time.Sleep(5500 * ms)
		equal(t, "Call", s.server.Call(t.Context(), func() { equal(t, "ticks", ticks, 5) }), nil)
		time.Sleep(ms)
		if err := s.Run(time.Second); err == nil || !strings.Contains(err.Error(), "another goroutine") {
			t.Errorf("driving from a second goroutine: %v", err)
		}
	})
}

func TestWaitThatNothingCanEndIsAnError(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		if err := s.client.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "deadlock") {
			t.Errorf("got %v, want a deadlock", err)
		}
	})
}

func TestSpinningLoopSeesTimePass(t *testing.T) {
	for name, drive := range map[string]func(*scene){
		"World.Run": func(s *scene) { s.run(2 * time.Second) },
		"Loop.Run":  func(s *scene) { equal(s.t, "error", s.client.RunUntilIdle(s.t.Context()), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, sim.Faults{}, func(t *testing.T, s *scene) {
				var fired time.Duration
				s.server.After(time.Second, func() { fired = s.now() })
				coro.Spawn(s.client, func(c *coro.Co) (err error) {
					for fired == 0 && err == nil {
						err = c.Yield()
					}
					return err
				})
				drive(s)
				equal(t, "fired", fired, time.Second)
			})
		})
	}
}

func TestPanicEndsRunAndNamesTheHost(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		rest := 0
		s.server.After(ms, func() { panic("boom") })
		s.server.After(ms, func() { rest++ })
		s.client.After(ms, func() { rest++ })
		err := s.Run(time.Second)
		if e, ok := errors.AsType[*axle.PanicError](err); !ok || e.Value != "boom" || !strings.Contains(err.Error(), "host server") {
			t.Fatalf("got %v", err)
		}
		equal(t, "time", s.now(), ms)
		s.run(0)
		equal(t, "the rest of the instant", rest, 2)
	})
}

func TestPostFromAnotherGoroutineRunsAtOnce(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		var ran time.Duration
		time.AfterFunc(time.Second, func() { equal(t, "Post", s.server.Post(func() { ran = s.now() }), nil) })
		s.run(time.Hour)
		equal(t, "ran", ran, time.Second)
	})
}

// The log has no lock, so the race detector checks this too.
func TestOffloadsRunOneAtATime(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		var log []string
		var cancels []func()
		for i := range 3 {
			cancels = append(cancels, axle.Offload(s.client, func(ctx context.Context) (int, error) {
				log = append(log, fmt.Sprint("start", i))
				<-ctx.Done()
				log = append(log, fmt.Sprint("wake", i))
				return i, nil
			}, func(i int, _ error) { log = append(log, fmt.Sprint("done", i)) }))
		}
		s.client.After(time.Second, func() {
			for _, cancel := range slices.Backward(cancels) {
				cancel()
			}
		})
		s.run(time.Minute)
		equal(t, "order", strings.Join(log, " "), "start0 start1 start2 wake2 wake1 wake0 done0 done1 done2")
	})
}

func TestOffloadSleepsOnTheVirtualClock(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		var called, done time.Duration
		axle.Offload(s.client, func(ctx context.Context) (int, error) {
			time.Sleep(time.Hour)
			err := s.server.Call(ctx, func() { called = s.now() })
			time.Sleep(time.Hour)
			return 0, err
		}, func(int, error) { done = s.now() })
		s.run(3 * time.Hour)
		equal(t, "called", called, time.Hour)
		equal(t, "done", done, 2*time.Hour)
	})
}

func TestWorldEndsOffloadsThatWaitForTheirContext(t *testing.T) {
	ended := 0
	play(t, sim.Faults{}, func(_ *testing.T, s *scene) {
		s.server.Every(ms, func() {})
		axle.Offload(s.client, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			time.Sleep(24 * time.Hour)
			return 0, nil
		}, func(int, error) { ended++ })
	})
	equal(t, "offloads ended", ended, 3)
}

func TestSchedulerRunsOnTheVirtualClock(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		evicted := 0
		scheduler, err := sched.New(sched.Options{Loop: s.client, OnEvict: func(sched.Info) { evicted++ }})
		if err != nil {
			t.Fatal(err)
		}
		id, err := scheduler.Every(time.Minute, func(r sched.Run) { r.Done(nil) })
		equal(t, "Every", err, nil)
		_, err = scheduler.Once(0, sched.Blocking(func(ctx context.Context) error { <-ctx.Done(); return nil }))
		equal(t, "Once", err, nil)
		s.run(time.Hour)
		info, _ := scheduler.Info(id)
		equal(t, "runs", info.Runs, 60)
		equal(t, "evicted", evicted, 1)
	})
}

func TestUsualAddressesWork(t *testing.T) {
	for _, c := range []struct {
		listen, dial string
		remote       bool
	}{
		{":80", "server", true}, {":0", "SERVER.", true}, {"0.0.0.0:80", "10.0.0.2", true}, {"server:80", "server", true},
		{"[::]:80", "fd00::2", true}, {"localhost:0", "localhost", false}, {"127.0.0.1:0", "127.0.0.1", false},
		{"[::1]:0", "localhost", false}, {":80", "", false},
	} {
		t.Run(c.listen+" "+c.dial, func(t *testing.T) {
			play(t, sim.Faults{}, func(t *testing.T, s *scene) {
				_, number, _ := net.SplitHostPort(s.listen(s.server, "tcp", c.listen, port.Options{}).port.LocalAddr().String())
				own := s.dial(s.server, "tcp", net.JoinHostPort(c.dial, number), port.Options{})
				other := s.dial(s.client, "tcp", net.JoinHostPort(c.dial, number), port.Options{})
				s.run(time.Second)
				equal(t, "reached from its own host", own.heard(port.Connect), true)
				equal(t, "reached from another", other.heard(port.Connect), c.remote)
			})
		})
	}
}

func TestHostNamedByAnAddressHasIt(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		far := s.listen(s.Host("192.0.2.7", axle.Options{}), "tcp", ":80", port.Options{})
		s.dial(s.client, "tcp", "192.0.2.7:80", port.Options{})
		s.run(0)
		equal(t, "address", far.port.LocalAddr().String(), "192.0.2.7:80")
	})
}

func TestWhatDoesNotExistFailsAsItReallyWould(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		s.listen(s.server, "unix", "/run/a", port.Options{})
		name := s.dial(s.client, "tcp", "nowhere:80", port.Options{})
		want := map[*tape]error{
			s.dial(s.client, "tcp", "server:81", port.Options{}):    syscall.ECONNREFUSED,
			s.dial(s.client, "tcp", "192.0.2.1:80", port.Options{}): syscall.EHOSTUNREACH,
			s.dial(s.client, "unix", "/run/a", port.Options{}):      syscall.ENOENT,
			s.dial(s.server, "unix", "/run/a", port.Options{}):      nil,
		}
		s.run(0)
		for p, err := range want {
			if !errors.Is(p.err, err) {
				t.Errorf("got %v, want %v", p.err, err)
			}
		}
		if e, ok := errors.AsType[*net.DNSError](name.err); !ok || !e.IsNotFound {
			t.Errorf("an unknown name gave %v", name.err)
		}
		if _, err := port.Listen(s.client, "tcp", "server:80", nil, port.Options{}); !errors.Is(err, syscall.EADDRNOTAVAIL) {
			t.Errorf("listening on another host's address gave %v", err)
		}
	})
}

func TestLoopsOfOneHostShareItsPorts(t *testing.T) {
	play(t, sim.Faults{}, func(t *testing.T, s *scene) {
		second, o := s.Host("server", axle.Options{}), port.Options{ReusePort: true}
		a, b := s.listen(s.server, "tcp", ":80", o), s.listen(second, "tcp", ":80", o)
		if _, err := port.Listen(second, "tcp", ":80", nil, port.Options{}); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("without ReusePort: %v", err)
		}
		for range 4 {
			s.dial(s.client, "tcp", "server:80", port.Options{})
		}
		s.run(0)
		equal(t, "both accept", a.heard(port.Accept) && b.heard(port.Accept), true)
	})
}
