package probe

import (
	"sync"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/probe/redfish"
)

// Target is a probe that is run again and again. It keeps a Redfish session
// open until it is closed. Its methods are for its loop.
type Target struct {
	module            *module
	address, hostname string
	timeout           time.Duration

	current    *run
	transcript Transcript
	session    *redfish.Session
	reading    bool // a read of files is under way, perhaps of a probe that has timed out
}

// NewTarget returns a target for l. Any goroutine may call it, and it does no I/O.
func (p *Prober) NewTarget(l *axle.Loop, r Request) *Target {
	t := &Target{module: p.moduleOn(l, r.Module), address: r.Target, hostname: r.Hostname, timeout: r.Timeout}
	if r.Module.Redfish != nil {
		if u, err := r.Module.URL(r.Target); err == nil {
			t.session = p.sessions.Hold(r.Module, u)
		}
	}
	return t
}

// Start runs the probe, after cancelling one that is still running. It calls
// done on the loop exactly once, and never from inside a method of t.
func (t *Target) Start(done func(Result)) {
	t.Cancel()
	r := newRun()
	t.current, r.target, r.done = r, t, done
	r.started = t.module.loop.Now()
	r.co = coro.Spawn(t.module.loop, r.onSpawn)
	t.module.loop.Defer(r.onSpawned)
}

// Cancel ends a running probe, whose reason is then Canceled. Otherwise it does nothing.
func (t *Target) Cancel() {
	if t.current != nil {
		t.current.co.Cancel(nil)
		t.current.canceled = true
		t.current = nil
	}
}

// Close cancels the probe. The last holder of a Redfish session logs out, in the background.
func (t *Target) Close() {
	t.Cancel()
	t.release(false)
}

func (t *Target) release(backSoon bool) {
	if t.session != nil {
		t.module.prober.sessions.Release(t.session, backSoon)
		t.session = nil
	}
}

// run is one probe in flight. Runs are reused, with their buffers and method values.
type run struct {
	outcome
	target          *Target
	done            func(Result)
	co              *coro.Co
	started         time.Time
	began, canceled bool
	scratch         []byte

	onSpawn          func(*coro.Co) error
	onSpawned, onEnd func()
}

var spareRuns sync.Pool

func newRun() *run {
	if r, ok := spareRuns.Get().(*run); ok {
		return r
	}
	r := new(run)
	r.onSpawn, r.onSpawned, r.onEnd = r.probe, r.checkSpawned, r.end
	return r
}

// probe is the run's coroutine.
func (r *run) probe(*coro.Co) error {
	r.began = true
	// The caller's done runs on the loop's stack, and so cannot make this one grow.
	defer r.target.module.loop.Defer(r.onEnd)
	r.err = errBroken
	switch r.target.module.Prober {
	case config.ProberTCP, config.ProberUnix:
		r.err = r.co.Within(r.timeLeft(), r.converse)
	case config.ProberHTTP, config.ProberJSON:
		r.fetch()
	case config.ProberRedfish:
		r.pollBMC()
	case config.ProberHwmon, config.ProberFile:
		r.readFiles()
	}
	return nil
}

// errBroken stands until a prober has given its verdict.
var errBroken = failf(Local, "the prober gave no result")

// checkSpawned comes after the coroutine's first turn, which a closing loop never gives.
func (r *run) checkSpawned() {
	if !r.began {
		r.err = axle.ErrClosed
		r.end()
	}
}

func (r *run) timeLeft() time.Duration {
	return r.target.timeout - r.target.module.loop.Now().Sub(r.started)
}

func (r *run) end() {
	t, done := r.target, r.done
	if t.current == r {
		t.current = nil
	}
	if r.canceled {
		r.outcome = outcome{err: errCanceled}
	}
	r.result.Duration, r.result.timeout = t.timeout-r.timeLeft(), t.timeout
	result := r.seal(t.transcript)
	t.transcript = result.Transcript
	*r = run{
		outcome: outcome{log: recorder{lines: r.log.lines[:0]}}, scratch: r.scratch[:0],
		onSpawn: r.onSpawn, onSpawned: r.onSpawned, onEnd: r.onEnd,
	}
	spareRuns.Put(r)
	done(result)
}

var errCanceled = failf(Canceled, "the probe was cancelled")
