package promise

import (
	"context"
	"errors"
	"net"
	"os"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sched"
	"github.com/axle/axle/timer"
)

func TestEveryErrClosedMatchesNetsAndNoOtherPackages(t *testing.T) {
	all := []error{axle.ErrClosed, timer.ErrClosed, sched.ErrClosed, coro.ErrClosed}
	for i, err := range all {
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("%q does not match net.ErrClosed", err)
		}
		for j, other := range all {
			if i != j && errors.Is(err, other) {
				t.Errorf("%q matches %q", err, other)
			}
		}
	}
}

func TestTimeoutsMatchTheStandardErrors(t *testing.T) {
	for err, endsWork := range map[error]bool{sched.ErrEvicted: true, fsm.ErrTimeout: true, port.ErrWaitTimeout: false} {
		if late, ok := errors.AsType[net.Error](err); !ok || !late.Timeout() || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q is not a net.Error that matches os.ErrDeadlineExceeded", err)
		}
		if got := errors.Is(err, context.DeadlineExceeded); got != endsWork {
			t.Errorf("%q matches context.DeadlineExceeded: %t, want %t", err, got, endsWork)
		}
	}
}

func TestListenGroupNamesItselfForANilFunction(t *testing.T) {
	defer func() {
		if got := recover(); got != "port: ListenGroup with a nil function" {
			t.Errorf("recovered %v", got)
		}
	}()
	_, _ = port.ListenGroup(nil, "tcp", "127.0.0.1:0", nil, port.Options{})
}
