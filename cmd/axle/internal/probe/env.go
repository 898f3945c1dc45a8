package probe

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"

	"github.com/axle/axle"
)

// Env is all that probers on one loop know of the world.
type Env struct {
	Loop      *axle.Loop
	Net       Net // for work off the loop
	UserAgent string
	Logger    *slog.Logger

	process    *Process
	lanes      map[*Lane]*axle.Lane // for the loop alone
	stallWatch stallWatch           // likewise
	excused    map[*Target]uint8    // likewise; failures in a row that stalls could explain, of the few targets that have any
}

// Options configure a Process.
type Options struct {
	Net       Net          // nil: the system's
	UserAgent string       // default "axle"
	Logger    *slog.Logger // nil: slog.Default()
}

// Process holds what probers share. A poller needs one, however many loops it
// has. Any goroutine may use it.
type Process struct {
	options Options
	probers onceMap[moduleKey]
	states  onceMap[stateKey]
}

type moduleKey struct {
	env    *Env
	digest string
}

type stateKey struct {
	env  *Env // nil for all loops
	kind reflect.Type
}

// NewProcess returns a Process.
func NewProcess(o Options) *Process {
	o.UserAgent, o.Logger = cmp.Or(o.UserAgent, "axle"), cmp.Or(o.Logger, slog.Default())
	if o.Net == nil {
		o.Net = System(nil)
	}
	return &Process{options: o}
}

// NewEnv returns the Env of a loop. Each loop needs one.
func (p *Process) NewEnv(l *axle.Loop) *Env {
	o := p.options
	e := &Env{Loop: l, Net: o.Net, UserAgent: o.UserAgent, Logger: o.Logger, process: p, lanes: map[*Lane]*axle.Lane{}, excused: map[*Target]uint8{}}
	e.stallWatch = stallWatch{loop: l, onBeat: e.stallWatch.beat}
	return e
}

// PerLoop returns the loop's one T, which create makes at first use and which
// outlives reloads. T may have the methods of Retainer and Closer. Any goroutine may call it.
func PerLoop[T any](e *Env, create func() T) T {
	return getOrCreate(&e.process.states, stateKey{e, reflect.TypeFor[T]()}, create)
}

// PerProcess is PerLoop for a T that all loops share.
func PerProcess[T any](e *Env, create func() T) T {
	return getOrCreate(&e.process.states, stateKey{nil, reflect.TypeFor[T]()}, create)
}

// What the state of probers may be. Both are called off the loops.
type (
	// Retainer drops what it holds for modules that a reload has taken away.
	Retainer interface {
		Retain(keep func(digest string) bool)
	}

	// Closer takes leave of targets when the poller stops, until ctx ends.
	Closer interface {
		Close(ctx context.Context) error
	}
)

// Reloaded drops what was kept for modules other than these.
func (p *Process) Reloaded(modules []*Module) {
	current := make(map[string]bool, len(modules))
	for _, m := range modules {
		current[m.Digest] = true
	}
	for _, state := range p.states.all() {
		if r, ok := state.(Retainer); ok {
			r.Retain(func(digest string) bool { return current[digest] })
		}
	}
	p.probers.clear() // targets keep theirs, and the rest are opened again when needed
}

// Close ends sessions and the like, and waits until that is done or ctx ends.
// Call it off the loops, before or after they close.
func (p *Process) Close(ctx context.Context) (err error) {
	for _, state := range p.states.all() {
		if c, ok := state.(Closer); ok {
			err = errors.Join(err, c.Close(ctx))
		}
	}
	return err
}

// onceMap keeps values that are each made once.
type onceMap[K comparable] struct {
	mu    sync.Mutex
	byKey map[K]func() any
	order []func() any
}

// getOrCreate calls create without the lock, so create may use the onceMap too.
func getOrCreate[K comparable, T any](s *onceMap[K], key K, create func() T) T {
	s.mu.Lock()
	get := s.byKey[key]
	if get == nil {
		get = sync.OnceValue(func() any { return create() })
		if s.byKey == nil {
			s.byKey = map[K]func() any{}
		}
		s.byKey[key], s.order = get, append(s.order, get)
	}
	s.mu.Unlock()
	value, _ := get().(T)
	return value
}

func (s *onceMap[K]) all() (values []any) {
	s.mu.Lock()
	order := slices.Clone(s.order)
	s.mu.Unlock()
	for _, get := range order {
		values = append(values, get())
	}
	return values
}

func (s *onceMap[K]) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byKey, s.order = nil, nil
}
