// Package pool keeps what a prober knows of each device, such as a session,
// for as long as a check or a scraper uses the device. It is the usual way to
// implement probe.Holder.
package pool

import (
	"sync"
	"time"
)

const (
	// Linger is how long a value that only scrapers use should outlive its last probe.
	Linger = 5 * time.Minute

	// MaxIdle bounds such values, whose keys are the scrapers' to choose.
	MaxIdle = 10_000
)

// A Value is what a Pool keeps. Its methods are called with the pool locked, so they must not block.
type Value interface {
	comparable

	// KeepFor says for how long the value is worth keeping while nobody holds it. 0 is not at all.
	KeepFor() time.Duration

	// Retire is called once, when the pool lets go of the value.
	Retire()
}

// A Pool has one value for each key. The zero Pool is empty. Any goroutine may use it.
type Pool[K comparable, V Value] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
	idle    int // entries with an expiry
	closed  bool
}

type entry[V Value] struct {
	value    V
	holders  int
	expiry   *time.Timer
	obsolete bool
}

// Hold returns the value for key, to be given back with Release. If there is none, it
// calls create with the pool locked. A closed pool keeps nothing, and tells create so.
func (p *Pool[K, V]) Hold(key K, create func(closed bool) V) V {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return create(true)
	}
	e := p.entries[key]
	if e == nil {
		if p.entries == nil {
			p.entries = map[K]*entry[V]{}
		}
		e = &entry[V]{value: create(false)}
		p.entries[key] = e
	}
	e.holders++
	p.stopExpiry(e)
	return e.value
}

// Release gives a value back. The last holder retires it, unless that holder
// expects to be back: then the value waits for the next probe, but not for ever.
func (p *Pool[K, V]) Release(key K, value V, backSoon bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.entries[key]
	if e == nil || e.value != value {
		return
	}
	e.holders--
	if e.holders > 0 {
		return
	}
	wait := value.KeepFor()
	if !backSoon || wait == 0 || e.obsolete || p.idle == MaxIdle {
		p.retire(key, e)
		return
	}
	var expiry *time.Timer
	expiry = time.AfterFunc(wait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if e.expiry == expiry {
			p.retire(key, e)
		}
	})
	e.expiry = expiry
	p.idle++
}

// Retain retires the values whose key keep refuses, each once nobody holds it.
func (p *Pool[K, V]) Retain(keep func(K) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, e := range p.entries {
		e.obsolete = !keep(key)
		if e.obsolete && e.holders == 0 {
			p.retire(key, e)
		}
	}
}

// Close retires every value, also those that are held.
func (p *Pool[K, V]) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for key, e := range p.entries {
		p.retire(key, e)
	}
}

// Len returns how many values there are.
func (p *Pool[K, V]) Len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.entries)
}

// retire is called with p.mu held.
func (p *Pool[K, V]) retire(key K, e *entry[V]) {
	delete(p.entries, key)
	p.stopExpiry(e)
	e.value.Retire()
}

// stopExpiry is called with p.mu held.
func (p *Pool[K, V]) stopExpiry(e *entry[V]) {
	if e.expiry != nil {
		e.expiry.Stop()
		e.expiry = nil
		p.idle--
	}
}
