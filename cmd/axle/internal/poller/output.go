package poller

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// outputBacklog is how many bytes may wait for a reader that has fallen behind.
	outputBacklog = 4 << 20

	// outputGrace is how long the last lines may hold up the exit.
	outputGrace = time.Second
)

// An Output passes lines on without ever waiting for their reader, so that a
// full pipe stops nothing. Any goroutine may use it.
type Output struct {
	to   io.Writer
	lost *atomic.Uint64

	mu      sync.Mutex
	waiting []byte
	drained chan struct{} // closed when the goroutine that writes ends; nil without one
}

// NewOutput returns an Output that counts in lost the lines that it has no room for, or that to refuses.
func NewOutput(to io.Writer, lost *atomic.Uint64) *Output { return &Output{to: to, lost: lost} }

// Write takes whole lines. It never fails.
func (o *Output) Write(lines []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.waiting)+len(lines) > outputBacklog {
		o.lose(lines)
		return len(lines), nil
	}
	o.waiting = append(o.waiting, lines...)
	if o.drained == nil {
		o.drained = make(chan struct{})
		go o.drain()
	}
	return len(lines), nil
}

func (o *Output) lose(lines []byte) { o.lost.Add(uint64(bytes.Count(lines, []byte("\n")))) }

func (o *Output) drain() {
	for lines := o.take(); lines != nil; lines = o.take() {
		for line := range bytes.Lines(lines) { // one by one, since two outputs may share a pipe
			if _, err := o.to.Write(line); err != nil {
				o.lose(line)
			}
		}
	}
}

func (o *Output) take() (lines []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines, o.waiting = o.waiting, nil
	if lines == nil {
		close(o.drained)
		o.drained = nil
	}
	return lines
}

// Flush waits a short while for what has not been written yet.
func (o *Output) Flush() {
	o.mu.Lock()
	drained := o.drained
	o.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(outputGrace):
		}
	}
}
