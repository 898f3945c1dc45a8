package discovery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

const (
	shortestRefresh = 100 * time.Millisecond

	// firstRetry is the pause after the first failure of a source that has never
	// answered, such as one that starts with axle. It doubles up to the interval.
	firstRetry = time.Second
)

// A refresher is a Source that asks again at an interval, which is also its timeout.
type refresher struct {
	interval time.Duration
	read     func(context.Context) Update
}

// Watch implements Source.
func (r refresher) Watch(ctx context.Context, deliver func(Update)) {
	for pause := min(firstRetry, r.interval); ; pause = min(2*pause, r.interval) {
		began, update := time.Now(), r.readInTime(ctx)
		if ctx.Err() != nil {
			return
		}
		deliver(update)
		if update.Err == nil {
			pause = r.interval
		}
		select {
		case <-time.After(pause - time.Since(began)):
		case <-ctx.Done():
			return
		}
	}
}

func (r refresher) readInTime(ctx context.Context) Update {
	ctx, cancel := context.WithTimeout(ctx, r.interval)
	defer cancel()
	update := r.read(ctx)
	if update.Err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		update.Err = fmt.Errorf("no whole answer within the refresh_interval of %v", r.interval)
	}
	return update
}

func verifyInterval(b setting.Block, interval time.Duration) {
	if interval < shortestRefresh && !b.Failed("refresh_interval") {
		b.Errorf("refresh_interval", "refresh_interval must be at least %v", shortestRefresh)
	}
}
