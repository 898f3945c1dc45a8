package engine

import (
	"container/list"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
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
func (e *Engine) Ask(ctx context.Context, r Request) (*Outcome, error) {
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

func (e *Engine) answered(r Request, name string, result probe.Result) (*Outcome, error) {
	if result.Reason == probe.Canceled {
		return nil, errClosed
	}
	outcome := newOutcome(result, time.Now(), nil, nil)
	if result.Reason == probe.Local {
		e.noteShortage(outcome)
	}
	health := Down
	if result.Success() {
		health = Up
	}
	e.asked.touch(r, name).add(outcome, health)
	return outcome, nil
}

// Asked returns the records of the targets that Ask was given most recently.
func (e *Engine) Asked() []*Record {
	e.asked.mu.Lock()
	defer e.asked.mu.Unlock()
	records := make([]*Record, 0, e.asked.recent.Len())
	for place := e.asked.recent.Front(); place != nil; place = place.Next() {
		records = append(records, recordAt(place))
	}
	return records
}

// askedTargets is a bounded cache of records, which forgets the least recent.
type askedTargets struct {
	mu     sync.Mutex
	places map[askedKey]*list.Element
	recent list.List // of *Record, the latest first
}

type askedKey struct{ module, name string }

func recordAt(place *list.Element) *Record {
	r, _ := place.Value.(*Record)
	return r
}

func (a *askedTargets) touch(r Request, name string) *Record {
	a.mu.Lock()
	defer a.mu.Unlock()
	if place := a.places[askedKey{r.Module.Name, name}]; place != nil {
		a.recent.MoveToFront(place)
		return recordAt(place)
	}
	if a.places == nil {
		a.places = map[askedKey]*list.Element{}
	}
	if a.recent.Len() == AskedLimit {
		oldest := recordAt(a.recent.Back())
		a.recent.Remove(a.recent.Back())
		delete(a.places, askedKey{oldest.Plan.Module.Name, oldest.Name})
	}
	// The name may be a slice of a whole request, which is not worth keeping.
	record := &Record{Plan: &Plan{Module: r.Module, Timeout: r.Timeout}, Name: strings.Clone(name)}
	a.places[askedKey{r.Module.Name, record.Name}] = a.recent.PushFront(record)
	return record
}
