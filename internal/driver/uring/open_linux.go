package uring

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// config is what tests vary. The lengths are powers of two.
type config struct {
	requests, results uint32 // the queues' lengths
	batch             uint32 // streams that receive in a turn, and so buffers
	directSends       int    // in each turn, before the rest are batched
}

// standard keeps a batch small enough that a socket is still in the cache when
// its reply is sent. The rings count against RLIMIT_MEMLOCK, which is commonly
// 8 MiB for all of a user's processes.
var standard = config{requests: 128, results: 8192, batch: 64, directSends: 2}

// Open returns a new driver. Where the kernel lacks or forbids io_uring, the
// error says so and matches errors.ErrUnsupported.
func Open() (driver.Driver, error) { return standard.open() }

func (c config) open() (driver.Driver, error) {
	d, err := c.setUp()
	// The kernel takes some milliseconds to free a ring that was closed.
	for tries := 0; errors.Is(err, unix.ENOMEM) && tries < 50; tries++ {
		time.Sleep(10 * time.Millisecond)
		d, err = c.setUp()
	}
	if err != nil {
		return nil, explain(err)
	}
	return d, nil
}

func (c config) setUp() (*Driver, error) {
	r, err := openRing(c.requests, c.results)
	if err != nil {
		return nil, err
	}
	d := &Driver{Host: driver.NewHost(), config: c, ring: r, direct: new(sock.Direct)}
	err = d.buffers.open(r, c.batch)
	if err == nil {
		err = d.waker.open(r)
	}
	if err == nil { // A filter may allow one system call and not the next.
		*r.next() = request{opcode: opNop}
		err = r.enter(driver.Poll)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// unavailable is why this machine cannot run the driver.
type unavailable struct {
	reason string
	cause  error
}

func (e *unavailable) Error() string   { return fmt.Sprintf("%s (%v)", e.reason, e.cause) }
func (e *unavailable) Unwrap() []error { return []error{e.cause, errors.ErrUnsupported} }

// explain adds what an error of setting up means.
func explain(err error) error {
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.ENOSYS:
		return &unavailable{"the kernel has no io_uring, or a container's seccomp profile hides it", err}
	case unix.EPERM, unix.EACCES:
		return &unavailable{"io_uring is forbidden here, by a container's seccomp profile, " +
			"a security module or the sysctl kernel.io_uring_disabled", err}
	case unix.EINVAL:
		return &unavailable{"it needs Linux 5.19 or later", err}
	case unix.ENOMEM:
		return fmt.Errorf("its rings do not fit in memory, or in the user's limit on locked memory (ulimit -l): %w", err)
	}
	return err
}
