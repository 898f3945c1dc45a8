package core

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
)

// The loop's errors. Package axle documents them.
var (
	ErrClosed    error = ClosedError("axle: the loop is closed")
	ErrQueueFull       = errors.New("axle: the queue is full")
	ErrRunning         = errors.New("axle: the loop is already running")
)

var errCallOnLoop = fmt.Errorf("%w: Call on the loop would wait for itself; call the function directly, or use Defer", ErrRunning)

// ClosedError is the text of a package's ErrClosed.
type ClosedError string

func (e ClosedError) Error() string { return string(e) }

// Is matches net.ErrClosed, so that one check covers everything that closes.
func (ClosedError) Is(target error) bool { return target == net.ErrClosed }

// TimeoutError is the text of an error that ends a piece of work which took too
// long. Like the two errors that it matches, it is a net.Error.
type TimeoutError string

func (e TimeoutError) Error() string { return string(e) }

// Timeout reports true.
func (TimeoutError) Timeout() bool { return true }

// Temporary reports true.
func (TimeoutError) Temporary() bool { return true }

// Is matches context.DeadlineExceeded and os.ErrDeadlineExceeded.
func (TimeoutError) Is(target error) bool {
	return target == context.DeadlineExceeded || target == os.ErrDeadlineExceeded
}
