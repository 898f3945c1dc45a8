package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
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
	// Some seeds halve it, and some double it.
	Every time.Duration
	// Longest is the most that one fault lasts; default 3s.
	Longest time.Duration
	// Clocks is the largest step of a host's wall clock, forwards or back; by
	// default there is none. The clock steps back when the fault ends.
	Clocks time.Duration
	// Restart, if set, allows crashes. A host that runs only programs may also have
	// them killed, or stopped with SIGTERM. Restart is called once all have ended,
	// to start the host again with [World.Exec], [World.Go] or [World.Host]. It may
	// do what a loop's callback may.
	Restart func(host string)
}

// Chaos injects faults that the seed chooses, from now on: partitions of a pair
// or around one host, blocks of one direction, resets, stalls and, if allowed,
// clock steps, and crashes or kills of one host or of all. They may overlap.
//
// Each seed draws which kinds of fault it uses, how often and for how long. Some
// crashes and kills are aimed: they land just before or after a sync, a rename or
// a reply of the victim.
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
	for _, f := range o.plan(c.rand, c.without) {
		c.planned++
		f.number = c.planned
		if c.only == nil || slices.Contains(c.only, f.number) {
			w.net.After(f.start, func() { w.aim(f, o.Restart) })
		}
	}
}

func (o ChaosOptions) check() error {
	switch {
	case min(o.For, o.Every, o.Longest, o.Clocks) < 0:
		return fmt.Errorf("sim: Chaos: For is %v, Every %v, Longest %v and Clocks %v; none may be negative", o.For, o.Every, o.Longest, o.Clocks)
	case o.For/o.Every > mostChaosFaults:
		return fmt.Errorf("sim: Chaos: a fault every %v for %v makes more than %d", o.Every, o.For, mostChaosFaults)
	case len(o.Hosts) == 0:
		return errors.New("sim: Chaos: there are no hosts yet")
	}
	return nil
}

// chaos is the state of a world's calls of Chaos. It has its own random numbers,
// so that leaving one fault out changes none of the others.
type chaos struct {
	rand     *rand.Rand
	only     []int // the numbers of the faults to inject; nil for all
	without  omissions
	planned  int
	injected []fault
	// How many faults keep each pair apart, and each host down.
	apart map[[2]string]int
	down  map[string]int
}

func newChaos(seed uint64, only []int, without omissions) chaos {
	const stream = 0xc4a05
	return chaos{
		rand: rand.New(rand.NewPCG(seed, stream)), only: only, without: without,
		apart: map[[2]string]int{}, down: map[string]int{},
	}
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
	slices.Sort(numbers) // An aimed fault may land after a later one.
	return numbers
}
