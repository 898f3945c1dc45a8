package probe

import "time"

// Request names a probe.
type Request struct {
	Module   *Module // not a disabled one
	Target   string
	Hostname string        // for TLS and the Host header, in place of the target's; may be empty
	Timeout  time.Duration // for the whole probe

	// Refusal, unless it is empty, says why the module may not probe the target. Each run then ends as NotAllowed.
	Refusal string
}

// Target is a probe that is run again and again. Its methods are for its loop.
type Target struct {
	on                *opened
	address, hostname string
	timeout           time.Duration

	current    *Run
	transcript Transcript
	held       Held
	excused    uint8 // failures in a row that stalls could explain
}

// opened is a module on one loop.
type opened struct {
	env    *Env
	prober Prober
}

// open keeps no prober for a module without a digest, since callers could make any number of those.
func (e *Env) open(m *Module) *opened {
	create := func() *opened { return &opened{e, m.Kind.Open(e, m)} }
	if m.Digest == "" {
		return create()
	}
	return getOrCreate(&e.process.probers, moduleKey{e, m.Digest}, create)
}

// NewTarget returns a target on the loop of e. Any goroutine may call it, and it does no I/O.
func (e *Env) NewTarget(r Request) *Target {
	if r.Refusal != "" {
		refusal := Failf(NotAllowed, "%s", r.Refusal)
		return &Target{on: &opened{e, Func(func(*Run) error { return refusal })}, timeout: r.Timeout}
	}
	on := e.open(r.Module)
	t := &Target{on: on, address: r.Target, hostname: ASCIIHost(r.Hostname), timeout: r.Timeout}
	if holder, ok := on.prober.(Holder); ok {
		t.held = holder.Hold(r.Target)
	}
	return t
}

// Start runs one probe, for a caller that keeps no Target. Call it and cancel
// on the loop. It calls done there exactly once, and never from inside Start or cancel.
func (e *Env) Start(r Request, done func(Result)) (cancel func()) {
	t := e.NewTarget(r)
	t.Start(func(result Result) {
		t.release(true)
		done(result)
	})
	return t.Cancel
}

// Start runs the probe, after cancelling one that is still running. It calls
// done on the loop exactly once, and never from inside a method of t.
func (t *Target) Start(done func(Result)) {
	t.Cancel()
	t.current = newRun()
	t.current.start(t, done)
}

// Cancel ends a running probe, whose reason is then Canceled. Otherwise it does nothing.
func (t *Target) Cancel() {
	if r := t.current; r != nil {
		t.current, r.canceled = nil, true
		r.stop(errCanceled)
	}
}

// Close cancels the probe, and releases what the prober held for the target.
func (t *Target) Close() {
	t.Cancel()
	t.release(false)
}

func (t *Target) release(backSoon bool) {
	if t.held != nil {
		t.held.Release(backSoon)
		t.held = nil
	}
}
