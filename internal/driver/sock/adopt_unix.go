//go:build unix

package sock

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

var errNotPollable = errors.New("the descriptor cannot be polled; read and write it in an offload")

// Adopt returns a copy of f's descriptor, set up as if a driver had opened it.
func Adopt(f *os.File, d driver.Description, o driver.Options) (fd int, err error) {
	raw, err := f.SyscallConn()
	if err != nil {
		return -1, err
	}
	if closed := raw.Control(func(original uintptr) { fd, err = duplicate(original) }); closed != nil {
		return -1, os.ErrClosed
	} else if err != nil {
		return -1, err
	}
	err = configureAdopted(fd, d, o)
	if err == nil {
		err = makePollable(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

func duplicate(fd uintptr) (int, error) {
	const afterStandard = 3 // The Go runtime takes a broken pipe on 1 or 2 as fatal.
	copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, afterStandard)
	return copied, os.NewSyscallError("fcntl", err)
}

// makePollable makes a descriptor non-blocking, and checks with Go's poller that
// the kernel reports its readiness. It does not for /dev/null, or for a disk.
func makePollable(fd int) error {
	if err := unix.SetNonblock(fd, true); err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	copied, err := duplicate(uintptr(fd))
	if err != nil {
		return err
	}
	trial := os.NewFile(uintptr(copied), "")
	defer trial.Close()
	if trial.SetDeadline(time.Time{}) != nil {
		return errNotPollable
	}
	return nil
}
