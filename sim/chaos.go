package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const mostChaosFaults = 100_000

// ChaosOptions say what [World.Chaos] may do.
type ChaosOptions struct {
	_ [0]func()

	// Hosts are those that suffer; default all that exist now.
	Hosts []string
	// For is how long the chaos lasts; default a minute. By then every fault has ended.
	For time.Duration
	// Every is the mean time from one fault's start to the next one's; default 2s.
	Every time.Duration
	// Longest is the most that one fault lasts; default 3s.
	Longest time.Duration
	// Restart, if set, allows crashes. It is called to start a host again, with
	// [World.Go] or [World.Host], and may do what a loop's callback may.
	Restart func(host string)
}

// Chaos injects faults that the seed chooses, from now on: partitions of a pair
// or around one host, blocks of one direction, resets, stalls and, if allowed,
// crashes of one host or of all. They may overlap.
//
// If the run then fails, [Test] looks for the few faults that the failure needs.
// Call Chaos from the test or a loop's callback.
func (w *World) Chaos(o ChaosOptions) {
	w.t.Helper()
	if len(o.Hosts) == 0 {
		o.Hosts = w.net.Names()
	}
	hosts := make([]string, len(o.Hosts))
	for i, name := range o.Hosts {
		hosts[i] = w.machine(name).String()
	}
	o.Hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	o.For, o.Every, o.Longest = cmp.Or(o.For, time.Minute), cmp.Or(o.Every, 2*time.Second), cmp.Or(o.Longest, 3*time.Second)
	if err := o.check(); err != nil {
		w.t.Fatal(err)
	}
	c := &w.chaos
	for _, f := range o.plan(c.rand) {
		delay := f.start
		f.number, f.start = c.planned+1, w.net.Elapsed()+delay
		if c.planned++; c.only == nil || slices.Contains(c.only, f.number) {
			w.net.After(delay, func() { w.inject(f, o.Restart) })
		}
	}
}

func (o ChaosOptions) check() error {
	switch {
	case min(o.For, o.Every, o.Longest) < 0:
		return fmt.Errorf("sim: Chaos: For is %v, Every %v and Longest %v; none may be negative", o.For, o.Every, o.Longest)
	case o.For/o.Every > mostChaosFaults:
		return fmt.Errorf("sim: Chaos: a fault every %v for %v makes more than %d", o.Every, o.For, mostChaosFaults)
	case len(o.Hosts) == 0:
		return errors.New("sim: Chaos: there are no hosts yet")
	}
	return nil
}

// chaos is the state of a world's calls of Chaos. Its chance is its own, so that
// leaving one fault out changes none of the others.
type chaos struct {
	rand     *rand.Rand
	only     []int // the numbers of the faults to inject; nil for all
	planned  int
	injected []fault
	// How many faults keep each pair apart, and each host down.
	apart map[[2]string]int
	down  map[string]int
}

func newChaos(seed uint64, only []int) chaos {
	const stream = 0xc4a05
	return chaos{rand: rand.New(rand.NewPCG(seed, stream)), only: only, apart: map[[2]string]int{}, down: map[string]int{}}
}

func (c *chaos) describe() (lines []string) {
	for _, f := range c.injected {
		lines = append(lines, f.String())
	}
	return lines
}

func (c *chaos) numbers() (numbers []int) {
	for _, f := range c.injected {
		numbers = append(numbers, f.number)
	}
	return numbers
}

type faultKind string

const (
	partition faultKind = "partition"
	block     faultKind = "block"
	reset     faultKind = "reset"
	stall     faultKind = "stall"
	crash     faultKind = "crash"
)

// fault is one injection and its repair.
type fault struct {
	number        int
	start, length time.Duration
	kind          faultKind
	hosts         []string // on the network, the first is set against the others
}

func (f fault) String() string {
	who := strings.Join(f.hosts, ", ")
	if arrow := map[faultKind]string{partition: " <-> ", reset: " <-> ", block: " -> "}[f.kind]; arrow != "" {
		who = f.hosts[0] + arrow + strings.Join(f.hosts[1:], ", ")
	}
	if f.kind != reset {
		who += " for " + f.length.Round(time.Millisecond).String()
	}
	return fmt.Sprintf("%12.6fs  #%d %s %s", f.start.Seconds(), f.number, f.kind, who)
}

func (o ChaosOptions) plan(r *rand.Rand) (faults []fault) {
	kinds := []faultKind{stall}
	if len(o.Hosts) > 1 {
		kinds = append(kinds, partition, partition, partition, block, reset)
	}
	if o.Restart != nil {
		kinds = append(kinds, crash, crash)
	}
	for start := time.Duration(0); ; {
		gap := r.ExpFloat64() * float64(o.Every)
		if gap >= float64(o.For-start) {
			return faults
		}
		start += time.Duration(gap)
		f := fault{start: start, length: min(time.Duration(1+r.Int64N(int64(o.Longest))), o.For-start), kind: kinds[r.IntN(len(kinds))]}
		f.hosts = slices.Clone(o.Hosts)
		r.Shuffle(len(f.hosts), func(i, j int) { f.hosts[i], f.hosts[j] = f.hosts[j], f.hosts[i] })
		switch few := r.IntN(2) == 0; {
		case f.kind == stall || f.kind == crash && few:
			f.hosts = f.hosts[:1]
		case few:
			f.hosts = f.hosts[:2]
		}
		faults = append(faults, f)
	}
}

func (w *World) inject(f fault, restart func(string)) {
	w.chaos.injected = append(w.chaos.injected, f)
	first, others := f.hosts[0], f.hosts[1:]
	switch f.kind {
	case stall:
		w.Stall(first, f.length)
	case crash:
		for _, host := range f.hosts {
			hold(w, w.chaos.down, host, f.length, func() { restart(host) })
			w.Crash(host)
		}
	default:
		for _, other := range others {
			w.injectBetween(f, first, other)
		}
	}
}

func (w *World) injectBetween(f fault, a, b string) {
	switch f.kind {
	case reset:
		w.Reset(a, b)
		return
	case block:
		w.Block(a, b)
	default:
		w.Partition(a, b)
	}
	hold(w, w.chaos.apart, [2]string{min(a, b), max(a, b)}, f.length, func() { w.Heal(a, b) })
}

// hold calls repair after d, unless another fault then has the same victim.
func hold[K comparable](w *World, faults map[K]int, victim K, d time.Duration, repair func()) {
	faults[victim]++
	w.net.After(d, func() {
		if faults[victim]--; faults[victim] == 0 {
			repair()
		}
	})
}
