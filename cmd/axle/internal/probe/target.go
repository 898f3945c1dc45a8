package probe

import (
	"sync/atomic"
	"time"
)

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
	*terms
	address string

	current    *Run
	transcript Transcript
	held       Held
}

// terms are what the targets of a check mostly have in common. They never change.
type terms struct {
	on       *opened
	hostname string
	timeout  time.Duration
}

// opened is a module on one loop.
type opened struct {
	env    *Env
	prober Prober

	lastTerms      atomic.Pointer[terms]
	lastTranscript Transcript // of a run that passed, for a new target to share; for the loop alone
}

// termsFor returns the terms of the target before, if those are equal.
func (o *opened) termsFor(hostname string, timeout time.Duration) *terms {
	wanted, last := terms{o, hostname, timeout}, o.lastTerms.Load()
	if last == nil || *last != wanted {
		last = new(wanted)
		o.lastTerms.Store(last)
	}
	return last
}

// open keeps no prober for a module without a digest, since callers could make any number of those.
func (e *Env) open(m *Module) *opened {
	create := func() *opened { return &opened{env: e, prober: m.Kind.Open(e, m)} }
	if m.Digest == "" {
		return create()
	}
	return getOrCreate(&e.process.probers, moduleKey{e, m.Digest}, create)
}

// NewTarget returns a target on the loop of e. Any goroutine may call it, and it does no I/O.
func (e *Env) NewTarget(r Request) *Target {
	if r.Refusal != "" {
		refusal := Failf(NotAllowed, "%s", r.Refusal)
		refuser := &opened{env: e, prober: Func(func(*Run) error { return refusal })}
		return &Target{terms: refuser.termsFor("", r.Timeout)}
	}
	on := e.open(r.Module)
	t := &Target{terms: on.termsFor(ASCIIHost(r.Hostname), r.Timeout), address: r.Target}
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
	delete(t.on.env.excused, t)
	if t.held != nil {
		t.held.Release(backSoon)
		t.held = nil
	}
}
