package redfish

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	maxTries     = 4
	untoldWait   = time.Second // before the one further try of a read whose answer names no time
	longestWait  = time.Hour
	maxPostponed = 1024
)

// isBusy reports whether the BMC asked to be tried later.
func isBusy(err error) bool {
	return hasStatus(err, http.StatusTooManyRequests, http.StatusServiceUnavailable)
}

// retryAfter reads Retry-After. A date is taken by the BMC's own clock, which is often wrong.
func retryAfter(header http.Header) (wait time.Duration, told bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestWait), true
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(then.Sub(now), longestWait), true
}

// postponements hold what a BMC has said in Retry-After, from poll to poll. Any goroutine may use them.
type postponements struct {
	mu     sync.Mutex
	byPath map[string]postponement
	pause  time.Time // of all requests, while one waits for its next try
}

type postponement struct {
	until time.Time
	why   error
}

func (p *postponements) add(path string, next postponement, pausesAll bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pausesAll && next.until.After(p.pause) {
		p.pause = next.until
	}
	if p.byPath == nil {
		p.byPath = map[string]postponement{}
	}
	now := time.Now()
	maps.DeleteFunc(p.byPath, func(_ string, old postponement) bool { return old.until.Before(now) })
	if len(p.byPath) < maxPostponed {
		p.byPath[path] = next
	}
}

// await returns when path may be asked for, or the BMC's last answer if that is not before the deadline.
func (p *postponements) await(ctx context.Context, path string, deadline time.Time) error {
	p.mu.Lock()
	own, until := p.byPath[path], p.pause
	p.mu.Unlock()
	if !own.until.Before(deadline) && own.until.After(time.Now()) {
		return own.why
	}
	if own.until.After(until) || !until.Before(deadline) {
		until = own.until
	}
	return sleepUntil(ctx, until)
}

func (p *postponements) isEmpty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.byPath) == 0
}

func sleepUntil(ctx context.Context, t time.Time) error {
	if wait := time.Until(t); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// deadlineOf returns the deadline of a poll.
func deadlineOf(ctx context.Context) time.Time {
	if deadline, ok := ctx.Deadline(); ok {
		return deadline
	}
	return time.Now().Add(sessionTimeout)
}

// requestWithRetries makes a request, and again while the BMC is busy and the deadline allows.
func (s *Session) requestWithRetries(ctx context.Context, c call, deadline time.Time) (r response, err error) {
	path := pathOf(c.address)
	for try := 1; ; try++ {
		last := err
		err = s.postponed.await(ctx, path, deadline)
		if err == nil {
			r, err = s.request(ctx, c)
		} else if isBusy(err) {
			return r, err
		}
		if last != nil && errors.Is(err, context.DeadlineExceeded) {
			return r, last // the wait took the time
		}
		if !isBusy(err) {
			return r, err
		}
		wait, told := retryAfter(r.header)
		if !told {
			wait = untoldWait
		}
		next := postponement{time.Now().Add(wait), err}
		again := next.until.Before(deadline) && try < maxTries && (told || try == 1 && c.method == http.MethodGet)
		if told || again {
			s.postponed.add(path, next, told && again)
		}
		if !again {
			return r, err
		}
	}
}
