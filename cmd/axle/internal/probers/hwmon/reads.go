package hwmon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// maxUnderWay bounds the reads that have not returned, each of which holds a thread.
const maxUnderWay = 512

var errTooManyHang = fmt.Errorf("%d reads of sensors have not returned", maxUnderWay)

// read is one read of a file. Its text and err are set before done is closed.
type read struct {
	began time.Time
	done  chan struct{}
	text  string
	err   error
}

// reads runs each read on a goroutine, since nothing can interrupt a driver
// that hangs. A file is not read again before it has answered. Any goroutine may use it.
type reads struct {
	readText func(path string) (string, error)

	mu       sync.Mutex
	underWay map[string]*read
}

// start returns the read of path that is under way, which may be an earlier poll's.
func (rs *reads) start(path string) *read {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.underWay[path]; r != nil {
		return r
	}
	r := &read{began: time.Now(), done: make(chan struct{})}
	if len(rs.underWay) == maxUnderWay {
		r.err = errTooManyHang
		close(r.done)
		return r
	}
	rs.underWay[path] = r
	go func() {
		r.text, r.err = rs.readText(path)
		rs.mu.Lock()
		delete(rs.underWay, path)
		rs.mu.Unlock()
		close(r.done)
	}()
	return r
}

// wait returns when the read has ended or taken as long as limit, or when ctx ends.
func (r *read) wait(ctx context.Context, limit time.Duration) {
	timer := time.NewTimer(limit - time.Since(r.began))
	defer timer.Stop()
	select {
	case <-r.done:
	case <-timer.C:
	case <-ctx.Done():
	}
}

var errNoAnswer = errors.New("the driver has not answered")

func (r *read) result() (string, error) {
	select {
	case <-r.done:
		return r.text, r.err
	default:
		return "", errNoAnswer
	}
}
