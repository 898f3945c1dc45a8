package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
)

const (
	maxWaiting, maxBatch = 1000, 100 // readings
	attemptTimeout       = 5 * time.Second
	minPause, maxPause   = 250 * time.Millisecond, 30 * time.Second
)

var errRejected = errors.New("the collector will never take this batch")

type reading struct {
	Number int     `json:"number"`
	Value  float64 `json:"value"`
}

// status is what the station's page shows.
type status struct {
	Taken     int    `json:"taken"`
	Delivered int    `json:"delivered"`
	Dropped   int    `json:"dropped"`
	Retries   int    `json:"retries"`
	LastError string `json:"last_error,omitempty"`
}

// station is touched by a timer, a coroutine and any number of handlers, all on one loop, so it has no lock.
type station struct {
	status    status
	waiting   *coro.Chan[reading]
	collector string
	client    *http.Client
	name      string // of this run, so that its keys differ from those of the last
}

// start takes a reading in each period, and delivers them to the collector's URL.
func start(l *axle.Loop, period time.Duration, collector string, measure func() float64) *station {
	s := &station{
		waiting: coro.NewChan[reading](maxWaiting), collector: collector, name: fmt.Sprintf("%x", l.Rand().Uint64()),
		client: &http.Client{Transport: http1.NewTransport(l, http1.TransportOptions{})},
	}
	l.Every(period, func() {
		s.status.Taken++
		if s.waiting.TrySend(reading{s.status.Taken, measure()}) != nil {
			s.status.Dropped++
		}
	})
	coro.Spawn(l, s.deliver)
	return s
}

func (s *station) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.status) // It fails only if the client has left.
}

// deliver sends whatever has gathered while the last batch was under way.
func (s *station) deliver(c *coro.Co) error {
	for {
		var batch []reading
		for len(batch) == 0 || len(batch) < maxBatch && s.waiting.Len() > 0 {
			next, err := s.waiting.Receive(c)
			if err != nil {
				return err
			}
			batch = append(batch, next)
		}
		if err := s.insist(c, batch); err != nil {
			return err
		}
	}
}

// insist posts a batch until the collector takes or rejects it, with ever longer pauses.
func (s *station) insist(c *coro.Co, batch []reading) error {
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		err := c.Within(attemptTimeout, func() error { return s.post(batch) })
		if err == nil {
			s.status.Delivered += len(batch)
			return nil
		}
		s.status.LastError = err.Error()
		if errors.Is(err, errRejected) {
			s.status.Dropped += len(batch)
			return nil
		}
		s.status.Retries++
		if err := c.Sleep(pause/2 + time.Duration(c.Loop().Rand().Int64N(int64(pause/2)))); err != nil {
			return err
		}
	}
}

// post makes one attempt. An answer can be lost, so the key lets the collector tell a batch that it has already.
func (s *station) post(batch []reading) error {
	body, err := json.Marshal(batch)
	if err != nil {
		return errors.Join(errRejected, err)
	}
	request, err := http.NewRequest(http.MethodPost, s.collector, bytes.NewReader(body))
	if err != nil {
		return errors.Join(errRejected, err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", fmt.Sprint(s.name, "-", batch[0].Number))
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // A body that is read to its end keeps the connection.
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code/100 == 5 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return fmt.Errorf("the collector answered %s", response.Status)
	}
	return fmt.Errorf("%w: %s", errRejected, response.Status)
}
