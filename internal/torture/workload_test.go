package torture

import (
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/sim"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const ms = time.Millisecond

// workload is what its hosts share. They all run on one goroutine.
type workload struct {
	t     *testing.T
	hosts []*host
	world *sim.World // nil on a real driver

	virtual  bool          // the clock stands still during a turn
	harmless bool          // no fault so far could excuse a lost byte
	maxBytes int           // that one end of a connection writes
	slack    time.Duration // how long a virtual turn may take
	lastID   int

	outcomes map[string]int // how often each was seen
	story    uint64         // condenses the outcomes, in order
}

// saw records an outcome, so that a test can tell that the workload reaches it.
func (w *workload) saw(outcome string) {
	w.outcomes[outcome]++
	h := fnv.New64()
	fmt.Fprint(h, w.story, outcome)
	w.story = h.Sum64()
}

func (w *workload) newID() int {
	w.lastID++
	return w.lastID
}

// dice makes choices.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// size is from 1 to most, with every order of magnitude as likely as another.
func (d dice) size(most int) int {
	return min(1+d.IntN(1<<d.IntN(2+math.Ilogb(float64(most)))), most)
}

// span is like size, and sometimes zero.
func (d dice) span(most time.Duration) time.Duration {
	const unit = 50 * time.Microsecond
	return time.Duration(d.size(1+int(most/unit))-1) * unit
}

func (d dice) pause() time.Duration { return d.span(200 * ms) }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// host is a loop and the activities on it.
type host struct {
	*workload
	dice
	name string
	loop *axle.Loop
	tick time.Duration

	closing  bool // Close, Shutdown or a crash has begun
	crashed  bool // so nobody takes the error of a panic
	stalled  bool // ever
	calling  bool // inside a call that must run no callback
	pulse    axle.Timer
	debts    map[string]int
	ends     []*end
	timers   []*timer
	services services
	posted   [2]struct{ queued, ran int } // by Defer and by Post
}

var errPlanned = errors.New("a planned panic")

func (w *workload) newHost(name string, d dice, open func(axle.Options) *axle.Loop) *host {
	h := &host{workload: w, name: name, debts: map[string]int{}}
	h.tick = oneOf(d, 100*time.Microsecond, ms, time.Microsecond)
	o := axle.Options{Tick: h.tick, Workers: oneOf(d, 2, 4, 256), Logger: slog.New(slog.DiscardHandler)}
	if d.oneIn(2) {
		o.OnPanic = func(e *axle.PanicError) { h.tolerate(e) }
	}
	h.loop = open(o)
	h.dice = dice{h.loop.Rand()}
	h.serve()
	return h
}

func (h *host) failf(format string, args ...any) {
	if !h.t.Failed() { // Later ones tend to follow from the first.
		h.t.Errorf("host %s: %s", h.name, fmt.Sprintf(format, args...))
	}
}

// tolerate fails for any error but a planned panic.
func (h *host) tolerate(err error) {
	if err != nil && !errors.Is(err, errPlanned) {
		h.failf("%v", err)
	}
}

// mayPanic ends some callbacks with a panic, which must cost no other its turn.
func (h *host) mayPanic() {
	if !h.crashed && (h.oneIn(200) || h.closing && h.oneIn(10)) {
		h.saw("panic")
		panic(errPlanned)
	}
}

// owe records that something must happen exactly once before the loop has closed.
func (h *host) owe(what string) (pay func()) {
	h.debts[what]++
	paid := false
	return func() {
		if paid {
			h.failf("%s came twice", what)
		}
		paid = true
		h.debts[what]--
		if h.debts[what] == 0 {
			delete(h.debts, what)
		}
	}
}

// oweUnlessClosed is owe for what needs a timer, which closing does not fire.
func (h *host) oweUnlessClosed(what string) (pay func()) { return h.owe(forgivable + what) }

const forgivable = "while open, "

// call makes a call into the library that must not call back.
func (h *host) call(fn func()) {
	h.calling = true
	defer func() { h.calling = false }()
	fn()
}

// calledBack begins every callback that call concerns.
func (h *host) calledBack(what string) {
	if h.calling {
		h.failf("%s ran inside a call", what)
	}
}

// start has the host begin an activity now and again, for as long as room says.
func (h *host) start(every time.Duration, room func() bool) {
	activities := []func(){
		h.converse, h.converse, h.converse, h.converse, h.converse, h.endAnyPort,
		h.armTimer, h.armTimer, h.changeTimer, h.changeTimer, h.queue, h.offload,
		h.loop.Stop, h.schedule, h.spawn, h.echo, h.ping, h.runTasks,
		h.useDevice, h.useDevice, h.fetch,
	}
	h.pulse = h.loop.Every(every, func() {
		for n := h.size(4); n > 0 && room(); n-- {
			oneOf(h.dice, activities...)()
		}
	})
}

// startMoreWork begins more work from a last event, as a program that reconnects would,
// even though the loop is closing.
func (h *host) startMoreWork() {
	if h.closing && h.oneIn(2) || h.oneIn(16) {
		oneOf(h.dice, h.ping, h.offload, h.armOnce)()
	}
}

// rest begins nothing new, and lets what has begun come to its end.
func (h *host) rest() {
	h.pulse.Cancel()
	for len(h.timers) > 0 {
		h.timers[0].cancel()
	}
}

func (h *host) peer() *host { return oneOf(h.dice, h.hosts...) }

// checkPaid fails if anything is still owed.
func (h *host) checkPaid(when string) {
	for _, what := range slices.Sorted(maps.Keys(h.debts)) {
		h.failf("%s, still missing: %d of %s%s", when, h.debts[what], what, h.describeEnds())
	}
}

// checkIdle is for a host that has rested for long enough.
func (h *host) checkIdle() {
	h.checkPaid("after a long rest")
	if s := h.loop.Stats(); s.Ports != h.services.ports || s.Timers != 0 || s.Queued != 0 {
		h.failf("after a long rest there are %d ports (want %d), %d timers and %d queued functions",
			s.Ports, h.services.ports, s.Timers, s.Queued)
	}
}

func (h *host) checkClosed() {
	maps.DeleteFunc(h.debts, func(what string, _ int) bool { return strings.HasPrefix(what, forgivable) })
	h.checkPaid("after Close")
	if s := h.loop.Stats(); s.Ports != 0 || s.Timers != 0 {
		h.failf("after Close there are %d ports and %d timers", s.Ports, s.Timers)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
