package cluster

import (
	"context"
	"log/slog"
	"time"
)

const (
	// logBacklog is how many lines may wait for the log. Further lines are dropped.
	logBacklog = 1024

	// logPatience is how long a member that leaves waits for its last lines to be written.
	logPatience = time.Second
)

// A logQueue is a handler that never waits for the log, which may be a full pipe. A member
// that waited would keep its lease and its claims, and yet take over from nobody.
type logQueue struct {
	slog.Handler
	lines   chan slog.Record
	written chan struct{}
}

func newLogQueue(h slog.Handler) logQueue {
	return logQueue{h, make(chan slog.Record, logBacklog), make(chan struct{})}
}

// Handle implements slog.Handler.
func (q logQueue) Handle(_ context.Context, line slog.Record) error {
	select {
	case q.lines <- line.Clone():
	default:
	}
	return nil
}

// write passes the lines on until the queue is closed.
func (q logQueue) write() {
	defer close(q.written)
	for line := range q.lines {
		_ = q.Handler.Handle(context.Background(), line) // there is nowhere else to report it
	}
}

func (q logQueue) close() {
	close(q.lines)
	select {
	case <-q.written:
	case <-time.After(logPatience):
	}
}
