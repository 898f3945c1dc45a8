package axle_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
)

// panicIn returns what fn panics with on another goroutine.
func panicIn(fn func()) any {
	value := make(chan any)
	go func() {
		defer func() { value <- recover() }()
		fn()
	}()
	return <-value
}

func (f *fixture) dump() string {
	var text strings.Builder
	check(f, f.Dump(&text))
	return text.String()
}

func TestCallFromTheWrongGoroutineIsTracedToItsLine(t *testing.T) {
	f := newFixture(t, axle.Options{Debug: true})
	timer, lane := f.After(time.Hour, nothing), f.lane(axle.LaneOptions{})
	co := coro.Spawn(f.Loop, func(c *coro.Co) error { return c.Sleep(time.Hour) })
	socket, err := port.Listen(f.Loop, "udp", "127.0.0.1:0", nil, port.Options{})
	check(t, err)
	defer f.inBackground()()
	check(t, f.Call(t.Context(), nothing))

	line := nextLine()
	mentions(t, panicIn(func() { f.After(sec, nothing) }), "wrong goroutine", "axle.Loop.After at "+line)
	for name, call := range map[string]func(){
		"axle.Loop.Every":     func() { f.Every(sec, nothing) },
		"axle.Loop.Defer":     func() { f.Defer(nothing) },
		"axle.Loop.Rand":      func() { f.Rand() },
		"axle.Loop.Dump":      func() { _ = f.Dump(io.Discard) },
		"axle.Loop.OnSignal":  func() { f.OnSignal(func(os.Signal) {}, os.Interrupt) },
		"axle.Timer.Cancel":   func() { timer.Cancel() },
		"axle.Timer.Postpone": func() { timer.Postpone(0) },
		"axle.Offload":        func() { axle.Offload(f.Loop, taking(0), f.result("")) },
		"axle.OffloadIn":      func() { _, _ = axle.OffloadIn(lane, taking(0), f.result("")) },
		"port.Port.Close":     func() { socket.Close() },
		"port.Port.Write":     func() { _, _ = socket.Write(nil) },
		"port.Dial":           func() { port.Dial(f.Loop, "udp", socket.LocalAddr().String(), nil, port.Options{}) },
		"coro.Spawn":          func() { coro.Spawn(f.Loop, func(*coro.Co) error { return nil }) },
		"coro.Co.Cancel":      func() { co.Cancel(nil) },
	} {
		mentions(t, panicIn(call), ": "+name+" at ", "debug_test.go:")
	}
	for range 2 { // Stats follow the end of a turn, which the second call comes after.
		check(t, f.Call(t.Context(), nothing))
	}
	s := f.Stats()
	equal(t, "timers, coroutines and offloads", [3]int{s.Timers, s.Coroutines, s.Offloads}, [3]int{2, 1, 0})
}

func TestDebugAllowsEveryRightfulCaller(t *testing.T) {
	f := newFixture(t, axle.Options{Debug: true})
	use := func() { f.Defer(f.note("ran")) }
	equal(t, "a new owner", panicIn(use), nil)
	f.Defer(func() {
		use()
		set := coro.Open()
		check(f, set.Resume(set.New(use)))
		next, stop := iter.Pull(func(func(int) bool) { use() })
		defer stop()
		next()
	})
	coro.Spawn(f.Loop, func(*coro.Co) error { use(); return nil })
	f.drain()
	equal(t, "calls", len(f.events), 5)
}

func TestDebugRefusesOffloadedWorkAndCoroutinesOfOtherLoops(t *testing.T) {
	t.Setenv("AXLE_DEBUG", "1")
	f, other := newFixture(t, axle.Options{}), newFixture(t, axle.Options{})
	f.Defer(func() {
		axle.Offload(f.Loop, func(context.Context) (int, error) { f.Defer(nothing); return 0, nil },
			func(_ int, err error) { mentions(f, err, "wrong goroutine") })
	})
	f.drain()
	defer f.inBackground()()
	check(t, f.Call(t.Context(), nothing))
	coro.Spawn(other.Loop, func(*coro.Co) error { f.Defer(nothing); return nil })
	mentions(t, other.RunUntilIdle(t.Context()), "wrong goroutine")
}

func TestUnknownValueOfTheDebugVariableIsAnError(t *testing.T) {
	t.Setenv("AXLE_DEBUG", "please")
	_, err := axle.New(axle.Options{})
	mentions(t, err, `$AXLE_DEBUG is "please"`)
}

func TestDeadlockedCoroutinesAreTracedToTheirLines(t *testing.T) {
	virtual(t, axle.Options{Debug: true}, func(f *fixture) {
		ch, lock := coro.NewChan[int](0), coro.NewSemaphore(1)
		var sends, acquires string
		spawned := nextLine()
		coro.Spawn(f.Loop, func(c *coro.Co) error {
			lock.TryAcquire()
			sends = nextLine()
			return ch.Send(c, 1)
		})
		for range 2 {
			coro.Spawn(f.Loop, func(c *coro.Co) error {
				check(f, c.Sleep(sec))
				acquires = nextLine()
				return lock.Acquire(c)
			})
		}
		mentions(f, f.dump(), "has not started")
		f.drain()
		mentions(f, f.dump(), "timers: 0\n", "coroutines: 3\n      2  coro.Spawn at ", "      1  coro.Spawn at "+spawned,
			"waits in coro.Chan.Send at "+sends, "waits in coro.Semaphore.Acquire at "+acquires)
		equal(f, "coroutines", f.Stats().Coroutines, 3)
		check(f, f.Close())
		equal(f, "coroutines after Close", f.Stats().Coroutines, 0)
	})
}

func TestLeakedTimersAreTracedToTheirLine(t *testing.T) {
	virtual(t, axle.Options{Debug: true}, func(f *fixture) {
		var leaks string
		for i := range 1000 {
			f.After(sec, nothing)
			f.After(time.Hour, nothing).Cancel()
			if i%2 == 0 {
				leaks = nextLine()
				f.Every(time.Hour, nothing)
			}
		}
		f.After(time.Minute, func() {
			want := fmt.Sprintf("timers: 500\n    500  axle.Loop.Every at %s (", leaks)
			if got := f.dump(); !strings.HasPrefix(got, want) {
				f.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
			f.Stop()
		})
		f.run()
	})
}

func TestDumpListsPortsAndOffloadsWithOrWithoutDebug(t *testing.T) {
	t.Setenv("AXLE_DEBUG", "")
	for _, debug := range []bool{true, false} {
		f := newFixture(t, axle.Options{Debug: debug, Workers: 1})
		listens := nextLine()
		_, err := port.Listen(f.Loop, "udp", "127.0.0.1:0", nil, port.Options{})
		check(t, err)
		var offloads string
		for range 3 {
			offloads = nextLine()
			axle.Offload(f.Loop, untilCancelled, func(int, error) {})
		}
		coro.Spawn(f.Loop, idleCoroutine)
		mentions(t, f.dump(), "ports: 1\n", "offloads running: 1\n", "offloads waiting: 2\n", "coroutines: 1\n")
		if debug {
			mentions(t, f.dump(), "1  port.Listen at "+listens, "1  axle.Offload at "+offloads, "2  axle.Offload at "+offloads)
		} else {
			mentions(t, f.dump(), "axle_test.idleCoroutine", "AXLE_DEBUG=1")
		}
		reader, writer := io.Pipe()
		check(t, reader.Close())
		equal(t, "the writer's error is returned", errors.Is(f.Dump(writer), io.ErrClosedPipe), true)
	}
}

func idleCoroutine(*coro.Co) error { return nil }

func TestDumpSeesThroughTheStandardLibraryToAStreamsReader(t *testing.T) {
	sim.Test(t, sim.Options{Seed: 1, Runs: 1}, func(t *testing.T, w *sim.World) {
		f := &fixture{T: t, Loop: w.Host("server", axle.Options{Debug: true})}
		var reads string
		_, err := stream.Serve(f.Loop, "tcp", ":1", port.Options{}, func(_ *coro.Co, conn *stream.Conn) error {
			reads = nextLine()
			_, _ = bufio.NewReader(conn).ReadString('\n')
			return nil
		})
		check(t, err)
		port.Dial(w.Host("client", axle.Options{}), "tcp", "server:1", nil, port.Options{})
		check(t, w.Run(sec))
		mentions(t, f.dump(), "ports: 2\n", "the library, in port.", "the library, in stream.", "waits in stream.Conn.Read at "+reads)
	})
}
