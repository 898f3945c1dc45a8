package sensor

import (
	"context"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// timeToReport is the most that a poll sets aside for handing in what it has read.
const timeToReport = 100 * time.Millisecond

var errStalled = probe.Failf(probe.Local, "axle itself stalled past the deadline, so readings and faults may be missing")

// ReadOptional runs reads that a poll can do without, and ends their context a little before ctx's deadline. If they
// return well after that, the process was not running, and what they missed is no fault of the target's.
func ReadOptional(ctx context.Context, read func(context.Context) error) error {
	deadline, ok := ctx.Deadline()
	if !ok {
		return read(ctx)
	}
	deadline = deadline.Add(-min(max(time.Until(deadline), 0)/10, timeToReport))
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := read(ctx)
	if err == nil && time.Since(deadline) > timeToReport {
		return errStalled
	}
	return err
}
