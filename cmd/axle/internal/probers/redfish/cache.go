package redfish

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// rereadEvery is about how long it takes for every part to be read again.
	rereadEvery = 15 * time.Minute

	// staleAfter is how long an answer stands in for reads that time out, and how long one is kept that no link leads to.
	staleAfter = time.Hour

	// The bytes that one session's cache may hold, and those of all. A part that finds no room is read in every poll.
	maxCachedBySession, maxCached = 4 << 20, 512 << 20
)

// partCache holds the latest answer for each resource of partStage, so that a poll
// reads only a few of them. Any goroutine may use it.
type partCache struct {
	mu       sync.Mutex
	entries  map[string]cachedPart // by node.key
	bytes    int64
	closed   bool
	overview string    // what the resources above the parts last said of their health
	planned  time.Time // when the last poll chose what to read again
	credit   float64   // reads that have fallen due since, of which a fraction is carried over
}

type cachedPart struct {
	page
	read   time.Time // when page was answered
	tried  time.Time // when it was last asked for
	urgent bool      // it is read in the next poll, out of turn
	failed bool      // the last try failed
}

// size estimates the memory of an entry.
func (e cachedPart) size(key string) int64 { return int64(256 + len(key) + len(e.doc.Raw)) }

func (c *partCache) get(key string) (cachedPart, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	return e, ok
}

// put records an answer, and returns the page that stands for the resource from now on.
// A part with a fault is read in every poll, and one that could not be read gets one early retry.
func (c *partCache) put(key string, answer page, total *atomic.Int64) page {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, now := c.entries[key], time.Now()
	e := cachedPart{page: answer, read: now, tried: now, failed: answer.err != nil}
	if e.failed && probe.ReasonOf(answer.err) == probe.Timeout && old.err == nil && now.Sub(old.read) < staleAfter {
		e.page, e.read = old.page, old.read
	}
	e.urgent = e.failed && !old.failed || holdsFault(e.doc)

	c.drop(key, total)
	if size := e.size(key); !c.closed && c.bytes+size <= maxCachedBySession && total.Load()+size <= maxCached {
		if c.entries == nil {
			c.entries = map[string]cachedPart{}
		}
		c.entries[key] = e
		c.bytes += size
		total.Add(size)
	}
	return e.page
}

func (c *partCache) drop(key string, total *atomic.Int64) {
	if e, ok := c.entries[key]; ok {
		delete(c.entries, key)
		c.bytes -= e.size(key)
		total.Add(-e.size(key))
	}
}

// noteOverview makes every part urgent if the health above the parts has changed, since one of them is likely to be why.
func (c *partCache) noteOverview(overview string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if overview == c.overview {
		return
	}
	c.overview = overview
	for key, e := range c.entries {
		e.urgent = true
		c.entries[key] = e
	}
}

// due returns the nodes to read again, the longest untried first: those that are urgent,
// and as many others as it takes to get through all of them in rereadEvery.
func (c *partCache) due(standing []*node) (due []*node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if !c.planned.IsZero() {
		all := float64(len(standing))
		c.credit = min(c.credit+all*now.Sub(c.planned).Seconds()/rereadEvery.Seconds(), all)
	}
	c.planned = now
	slices.SortStableFunc(standing, func(a, b *node) int {
		return cmp.Or(c.entries[a.key()].tried.Compare(c.entries[b.key()].tried), cmp.Compare(a.key(), b.key()))
	})
	for _, n := range standing {
		if c.entries[n.key()].urgent {
			due = append(due, n)
		} else if c.credit >= 1 {
			c.credit--
			due = append(due, n)
		}
	}
	return due
}

// prune drops the old answers that a walk no longer came to.
func (c *partCache) prune(reached map[string]page, total *atomic.Int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, e := range c.entries {
		if _, ok := reached[key]; !ok && time.Since(e.tried) > staleAfter {
			c.drop(key, total)
		}
	}
}

// close gives the cache's room back for good.
func (c *partCache) close(total *atomic.Int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.entries {
		c.drop(key, total)
	}
	c.closed = true
}
