package engine

import (
	"container/list"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

const (
	// askWeight is the slots of one Ask: its caller's connection holds a descriptor too.
	askWeight = 2

	// AskedLimit is how many targets of Ask are remembered.
	AskedLimit = 1000
)

// A Request names a probe for Ask.
type Request struct {
	Module           *config.Module
	Target, Hostname string
	Timeout          time.Duration
}

// busy is the poller's refusal to start one more probe.
var busy = probe.Skipped("too many probes in flight or waiting; give axle more open files or CPU time, or shard the targets")

// Ask runs one probe now, and cancels it if ctx ends. An outcome whose reason is
// probe.Local is the poller's own shortage, such as the cap on probes in flight.
func (e *Engine) Ask(ctx context.Context, r Request) (*health.Outcome, error) {
	name := setting.DisplayAddress(r.Target)
	w := e.workerFor(name)
	results := make(chan probe.Result, 1)
	var cancel func() // for the loop alone
	err := w.loop.Post(func() {
		if w.slots.asked+askWeight > e.askLimit() || !w.slots.take(askWeight) {
			results <- busy
			return
		}
		w.slots.asked += askWeight
		e.asking.Add(1)
		cancel = w.env.Start(probe.Request{Module: &r.Module.Module, Target: r.Target, Hostname: r.Hostname, Timeout: r.Timeout}, func(result probe.Result) {
			cancel = nil
			w.slots.asked -= askWeight
			e.asking.Add(-1)
			w.slots.release(askWeight)
			results <- result
		})
	})
	if err != nil {
		return nil, err
	}
	select {
	case result := <-results:
		return e.answered(r, name, result)
	case <-e.Done():
		return nil, errClosed
	case <-ctx.Done():
		// If the loop refuses this, the probe still ends at its deadline.
		err := w.loop.Post(func() {
			if cancel != nil {
				cancel()
			}
		})
		return nil, errors.Join(context.Cause(ctx), err)
	}
}

// askLimit is how many of a loop's slots Ask may hold. Checks keep what they could use, up to half.
func (e *Engine) askLimit() int {
	all := e.options.InFlight
	return max((all-min(e.Table().Len(), all/2))/len(e.workers), askWeight)
}

// ClientLimit returns how many connections the web port may hold now, so that checks and
// the probes that those clients may ask for all have their descriptors.
func (e *Engine) ClientLimit() int {
	all := e.options.InFlight
	reserved := max(all/14, 16) // half of the descriptors that inFlightLimit leaves
	return reserved + max((all-e.Table().Len())/askWeight, int(e.asking.Load()))
}

func (e *Engine) answered(r Request, name string, result probe.Result) (*health.Outcome, error) {
	if result.Reason == probe.Canceled {
		return nil, errClosed
	}
	outcome := e.asked.touch(r, name, e.ledger).Add(result, time.Now(), nil)
	if result.Reason == probe.Local {
		e.noteShortage(outcome)
	}
	return outcome, nil
}

// Asked returns the targets that Ask was given most recently.
func (e *Engine) Asked() []*Entry {
	e.asked.mu.Lock()
	defer e.asked.mu.Unlock()
	entries := make([]*Entry, 0, e.asked.recent.Len())
	for place := e.asked.recent.Front(); place != nil; place = place.Next() {
		entries = append(entries, entryAt(place))
	}
	return entries
}

// askedTargets is a bounded cache of records, which forgets the least recent.
type askedTargets struct {
	mu     sync.Mutex
	places map[askedKey]*list.Element
	recent list.List // of *Entry, the latest first
}

type askedKey struct{ module, name string }

func entryAt(place *list.Element) *Entry {
	entry, _ := place.Value.(*Entry)
	return entry
}

func (a *askedTargets) touch(r Request, name string, ledger *health.Ledger) *Entry {
	a.mu.Lock()
	defer a.mu.Unlock()
	if place := a.places[askedKey{r.Module.Name, name}]; place != nil {
		a.recent.MoveToFront(place)
		return entryAt(place)
	}
	if a.places == nil {
		a.places = map[askedKey]*list.Element{}
	}
	if a.recent.Len() == AskedLimit {
		oldest := entryAt(a.recent.Back())
		a.recent.Remove(a.recent.Back())
		delete(a.places, askedKey{oldest.Plan.Module.Name, oldest.Name})
	}
	// The name may be a slice of a whole request, which is not worth keeping.
	t := &target{Record: ledger.Unlisted(strings.Clone(name)), Plan: &Plan{Module: r.Module, Timeout: r.Timeout}}
	entry := &Entry{target: t, Group: new(discovery.Group)}
	a.places[askedKey{r.Module.Name, t.Name}] = a.recent.PushFront(entry)
	return entry
}
