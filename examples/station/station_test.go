package main

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/sim"
)

// collector is an ordinary net/http server. It is busy for every fifth request.
type collector struct {
	mu                sync.Mutex
	keys              map[string]bool
	numbers           []int
	requests, repeats int
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var batch []reading
	err := json.NewDecoder(r.Body).Decode(&batch)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests++
	switch key := r.Header.Get("Idempotency-Key"); {
	case r.URL.Path != "/readings":
		w.WriteHeader(http.StatusNotFound)
	case err != nil || c.requests%5 == 0:
		w.WriteHeader(http.StatusServiceUnavailable)
	case c.keys[key]:
		c.repeats++
	default:
		c.keys[key] = true
		for _, r := range batch {
			c.numbers = append(c.numbers, r.Number)
		}
	}
}

func build(t *testing.T, w *sim.World, url string) *collector {
	c := &collector{keys: map[string]bool{}}
	w.Go("collector", func(_ context.Context, n *sim.Net) {
		if listener, err := n.Listen("tcp", ":80"); err == nil {
			_ = http.Serve(listener, c) // It ends with the run.
		}
	})
	l := w.Host("station", axle.Options{})
	if _, err := http1.Serve(l, "tcp", ":80", start(l, time.Second, url, l.Rand().Float64), http1.ServerOptions{}); err != nil {
		t.Fatal(err)
	}
	return c
}

func runFor(t *testing.T, w *sim.World, d time.Duration) {
	if err := w.Run(d); err != nil {
		t.Fatal(err)
	}
}

// readPage asks with net/http's client.
func readPage(t *testing.T, w *sim.World) status {
	pages := make(chan status, 1)
	w.Go("browser", func(_ context.Context, n *sim.Net) {
		var page status
		defer func() { pages <- page }()
		client := http.Client{Transport: &http.Transport{DialContext: n.DialContext, DisableKeepAlives: true}, Timeout: 100 * time.Millisecond}
		response, err := client.Get("http://station/")
		if err == nil {
			defer response.Body.Close()
			err = json.NewDecoder(response.Body).Decode(&page)
		}
		if err != nil {
			t.Error(err)
		}
	})
	runFor(t, w, time.Second)
	return <-pages
}

func TestEachReadingArrivesOnceAndInOrder(t *testing.T) {
	repeats := 0
	sim.Test(t, sim.Options{Seed: 1, Runs: 20}, func(t *testing.T, w *sim.World) {
		c := build(t, w, "http://collector/readings")
		w.SetFaults(sim.Faults{Latency: 40 * time.Millisecond, Jitter: 20 * time.Millisecond, Split: true, Reset: 0.02})
		runFor(t, w, time.Minute)
		w.Partition("station", "collector")
		runFor(t, w, time.Minute)
		w.SetFaults(sim.Faults{})
		if page := readPage(t, w); page.Taken-page.Delivered < 60 || page.LastError == "" {
			t.Errorf("cut off: %+v", page)
		}
		w.Heal("station", "collector")
		runFor(t, w, 3*time.Minute)
		page := readPage(t, w)
		c.mu.Lock()
		defer c.mu.Unlock()
		if page.Delivered < page.Taken-2 || page.Delivered > len(c.numbers) || page.Dropped > 0 {
			t.Errorf("healed: %+v, and the collector has %d", page, len(c.numbers))
		}
		for i, number := range c.numbers {
			if number != i+1 {
				t.Fatalf("reading %d is in place %d", number, i+1)
			}
		}
		repeats += c.repeats
	})
	if repeats == 0 {
		t.Error("no batch was sent twice, so the keys were not tested")
	}
}

func TestWhatCannotBeDeliveredIsCounted(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		build(t, w, "http://collector/wrong")
		runFor(t, w, 10500*time.Millisecond)
		if page := readPage(t, w); page.Dropped != 10 || page.Delivered != 0 {
			t.Errorf("rejected: %+v", page)
		}
		w.Partition("station", "collector")
		runFor(t, w, time.Hour)
		if page := readPage(t, w); page.Taken-page.Dropped != maxWaiting+1 {
			t.Errorf("cut off for long: %+v", page)
		}
	})
}
