package web

import (
	"context"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// maxScrapes bounds the snapshots that are held at once. More scrapers wait.
	maxScrapes = 4

	// stallLimit is how long a scraper may take no data before it is dropped.
	stallLimit = 30 * time.Second

	// slowScraper is how long a scraper may keep writes waiting, all told, and not lose its turn to one that waits.
	slowScraper = time.Second
)

// scrapeTurns lets maxScrapes scrapers be served at a time, and keeps slow ones from shutting out the rest.
type scrapeTurns struct {
	taken chan struct{}

	mu      sync.Mutex // also for the fields of the turns
	current []*scrapeTurn
}

// A scrapeTurn writes to a scraper.
type scrapeTurn struct {
	of      *scrapeTurns
	w       http.ResponseWriter
	waited  time.Duration // in writes that have returned
	writing time.Time     // when the current write began, or zero
	dropped bool
}

// take waits for a turn, and returns nil if ctx ends first.
func (s *scrapeTurns) take(ctx context.Context, w http.ResponseWriter) *scrapeTurn {
	for ticks := time.Tick(slowScraper / 4); ; {
		select {
		case s.taken <- struct{}{}:
			s.mu.Lock()
			defer s.mu.Unlock()
			s.current = append(s.current, &scrapeTurn{of: s, w: w})
			return s.current[len(s.current)-1]
		case <-ticks:
			s.dropSlow()
		case <-ctx.Done():
			return nil
		}
	}
}

// dropSlow breaks off the latest of the slow scrapes, so that the earliest can finish.
func (s *scrapeTurns) dropSlow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range slices.Backward(s.current) {
		if !t.dropped && !t.writing.IsZero() && t.waited+time.Since(t.writing) > slowScraper {
			t.dropped = true
			t.limit(-time.Second)
			return
		}
	}
}

func (t *scrapeTurn) limit(d time.Duration) {
	_ = http.NewResponseController(t.w).SetWriteDeadline(time.Now().Add(d)) // not every writer has one
}

func (t *scrapeTurn) Write(b []byte) (int, error) {
	t.of.mu.Lock()
	if t.dropped {
		t.of.mu.Unlock()
		return 0, os.ErrDeadlineExceeded
	}
	t.writing = time.Now()
	t.limit(stallLimit)
	t.of.mu.Unlock()

	n, err := t.w.Write(b)
	t.of.mu.Lock()
	defer t.of.mu.Unlock()
	t.waited, t.writing = t.waited+time.Since(t.writing), time.Time{}
	return n, err
}

// end gives the turn up. A scrape that was broken off must not look whole.
func (t *scrapeTurn) end() {
	s := t.of
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = slices.DeleteFunc(s.current, func(other *scrapeTurn) bool { return other == t })
	<-s.taken
	if t.dropped {
		panic(http.ErrAbortHandler)
	}
}
