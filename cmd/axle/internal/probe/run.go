package probe

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

var (
	errCanceled = Failf(Canceled, "the probe was cancelled")
	errBroken   = Failf(Local, "the prober gave no result")
)

// Run is one probe in flight, for its loop alone. Runs are reused, so a prober keeps none after it has ended.
type Run struct {
	Report
	*Env
	Co       *coro.Co // nil for a probe that a Starter began
	Target   string
	Hostname string // for TLS and the Host header, in place of the target's; may be empty
	Scratch  []byte // for the prober, which may leave a larger one

	of      *Target
	held    Held
	done    func(Result)
	stopper Stopper
	err     error

	certificates *PeerCertificates // see WatchTLS

	started time.Time
	queued  time.Duration // spent waiting for lanes, which does not count
	expiry  axle.Timer

	began, finished, canceled bool

	calls runCalls
}

// runCalls are a run's method values, which allocate and so are made once.
type runCalls struct {
	probe                func(*coro.Co) error
	spawned, expire, end func()
}

var spareRuns sync.Pool

func newRun() *Run {
	if r, ok := spareRuns.Get().(*Run); ok {
		return r
	}
	r := new(Run)
	r.calls = runCalls{r.probe, r.checkSpawned, r.expire, r.end}
	return r
}

// Deadline returns when the probe's time is up. It moves if the probe has to wait for a lane.
func (r *Run) Deadline() time.Time { return r.started.Add(r.queued + r.of.timeout) }

// TimeLeft returns how long it is until the deadline.
func (r *Run) TimeLeft() time.Duration { return r.Deadline().Sub(r.Loop.Now()) }

// Held returns what a Holder keeps for the target.
func (r *Run) Held() Held { return r.held }

// Dial connects on the loop. Only the probe's deadline limits the connection.
func (r *Run) Dial(network, address string, o port.Options) (*stream.Conn, error) {
	o.ConnectTimeout, o.WriteTimeout = port.Forever, r.of.timeout+LaneWait
	conn, err := stream.Dial(r.Co, network, address, o)
	if err != nil && isTimeout(err) {
		err = During("connecting", err)
	}
	return conn, err
}

// Finish ends a probe that a Starter began, with nil if the target passes. Only the first call counts.
func (r *Run) Finish(err error) {
	if !r.finished {
		r.finished, r.err = true, err
		r.expiry.Cancel()
		r.Loop.Defer(r.calls.end) // the caller's done runs on the loop's stack, and so cannot make a coroutine's grow
	}
}

func (r *Run) start(t *Target, done func(Result)) {
	r.Env, r.Target, r.Hostname, r.of, r.held, r.done = t.on.env, t.address, t.hostname, t, t.held, done
	r.started = r.Loop.Now()
	r.HideLong(setting.SecretsIn(t.address)...)
	r.stallWatch.enter(r.started)
	r.expireIn(t.timeout)
	if starter, ok := t.on.prober.(Starter); ok {
		r.stopper = starter.Start(r)
		if r.stopper != nil || r.finished {
			return
		}
	}
	r.Co = coro.Spawn(r.Loop, r.calls.probe)
	r.Loop.Defer(r.calls.spawned)
}

// probe is the run's coroutine.
func (r *Run) probe(*coro.Co) error {
	r.began = true
	err := errBroken // stands if the prober panics
	defer func() { r.Finish(err) }()
	err = r.of.on.prober.Probe(r)
	return nil
}

// checkSpawned comes after the coroutine's first turn, which a closing loop never gives.
func (r *Run) checkSpawned() {
	if !r.began {
		r.Finish(axle.ErrClosed)
	}
}

func (r *Run) expireIn(d time.Duration) {
	r.expiry.Cancel()
	r.expiry = r.Loop.After(d, r.calls.expire)
}

func (r *Run) expire() { r.stop(context.DeadlineExceeded) }

func (r *Run) stop(cause error) {
	switch {
	case r.finished:
	case r.Co != nil:
		r.Co.Cancel(cause)
	default:
		r.stopper.Stop(cause)
	}
}

func (r *Run) end() {
	t, done := r.of, r.done
	if t.current == r {
		t.current = nil
	}
	if r.canceled {
		r.Report, r.err = Report{}, errCanceled
	}
	if r.certificates != nil && !r.canceled {
		r.certificates.AddTo(&r.Report)
	}
	now := r.Loop.Now()
	r.stallWatch.inFlight--
	r.excuse(now)
	r.result.Duration, r.result.timeout = now.Sub(r.started)-r.queued, t.timeout
	result := r.Seal(r.err, cmp.Or(t.transcript, t.on.lastTranscript))
	t.transcript = result.Transcript
	if r.err == nil {
		t.on.lastTranscript = result.Transcript
	}
	clear(r.samples)
	*r = Run{Report: Report{log: recorder{lines: r.log.lines[:0]}, samples: r.samples[:0]}, Scratch: r.Scratch[:0], calls: r.calls}
	spareRuns.Put(r)
	done(result)
}
