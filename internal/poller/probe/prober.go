package probe

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/probe/redfish"
)

// Options configure a Prober.
type Options struct {
	_ [0]func()

	UserAgent string        // default "axle"
	Logger    *slog.Logger  // nil: slog.Default()
	Resolver  *net.Resolver // nil: the system's
}

// Request names a probe.
type Request struct {
	_ [0]func()

	Module   *config.Module // not an unsupported one
	Target   string
	Hostname string        // for TLS and the Host header, in place of the target's; may be empty
	Timeout  time.Duration // for the whole probe
}

// Prober holds what probes share: Redfish sessions, limits on blocking work,
// and what was read from the files of modules. A process needs one, however
// many loops it has. Any goroutine may use it, except where a method says otherwise.
type Prober struct {
	options  Options
	sessions *redfish.Pool
	limits   [laneCount]int

	mu      sync.Mutex
	lanes   map[*axle.Loop]*lanes
	modules map[moduleKey]*module
}

type moduleKey struct {
	loop   *axle.Loop
	digest string
}

// module is a config.Module on one loop. Its kit is for that loop alone.
type module struct {
	*config.Module
	prober *Prober
	loop   *axle.Loop
	lanes  *lanes
	descs  map[string]*Desc
	kit    kitCache
}

// New returns a Prober.
func New(o Options) *Prober {
	o.UserAgent = cmp.Or(o.UserAgent, "axle")
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Resolver = cmp.Or(o.Resolver, net.DefaultResolver)
	return &Prober{
		options:  o,
		sessions: redfish.NewPool(redfish.Options{UserAgent: o.UserAgent, Logger: o.Logger, Resolver: o.Resolver}),
		limits:   laneLimits,
		lanes:    map[*axle.Loop]*lanes{},
		modules:  map[moduleKey]*module{},
	}
}

// Start runs one probe, for a caller that keeps no Target. Call it and cancel
// on l. It calls done on l exactly once, and never from inside Start or cancel.
// A Redfish session is kept for some minutes, for the next such probe.
func (p *Prober) Start(l *axle.Loop, r Request, done func(Result)) (cancel func()) {
	t := p.NewTarget(l, r)
	t.Start(func(result Result) {
		t.release(true)
		done(result)
	})
	return t.Cancel
}

// Reloaded drops what was kept for modules that c no longer has, and ends their
// Redfish sessions. Call it after each reload that succeeds.
func (p *Prober) Reloaded(c *config.Config) {
	current := make(map[string]bool, len(c.Modules))
	for _, m := range c.Modules {
		current[m.Digest] = true
	}
	p.sessions.Retain(func(digest string) bool { return current[digest] })
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.modules) // targets keep theirs, and the rest are made again when needed
}

// Close logs out of every Redfish session, and waits until that is done or ctx
// ends. Call it off the loops, before or after they close.
func (p *Prober) Close(ctx context.Context) error { return p.sessions.Close(ctx) }

func (p *Prober) moduleOn(l *axle.Loop, m *config.Module) *module {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := moduleKey{l, m.Digest}
	if p.modules[key] == nil {
		if p.lanes[l] == nil {
			p.lanes[l] = newLanes(p.limits)
		}
		p.modules[key] = &module{Module: m, prober: p, loop: l, lanes: p.lanes[l], descs: descsOf(m)}
	}
	return p.modules[key]
}
