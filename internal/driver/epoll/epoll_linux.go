package epoll

import (
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// batch is how many events one Wait takes from the kernel.
const batch = 256

// busyEvents in one poll make it likely that the next has some too, so that one
// is raw. Time spent in a call that may block keeps the runtime's monitor awake,
// handing the P to other threads.
const busyEvents = 8

// Driver implements driver.Driver.
type Driver struct {
	driver.Host

	pollFD, timerFD int
	armed           time.Duration // the timerfd's deadline
	events          [batch]unix.EpollEvent
	busy            bool // the last poll had busyEvents

	wakeMu sync.RWMutex // keeps Wake from writing to a closed and reused wakeFD
	wakeFD int

	sockets []socket // by descriptor
	ready   []int32  // sockets to serve in this turn
	later   []int32  // and in the next
	cursor  int      // the one being served

	direct *sock.Direct
}

// Open returns a new driver.
func Open() (driver.Driver, error) {
	d := &Driver{
		Host:   driver.NewHost(),
		pollFD: -1, timerFD: -1, wakeFD: -1,
		armed:  driver.Never,
		direct: new(sock.Direct),
	}
	if err := d.open(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Driver) open() (err error) {
	d.pollFD, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	d.timerFD, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("timerfd_create", err)
	}
	d.wakeFD, err = unix.Eventfd(0, unix.EFD_NONBLOCK|unix.EFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("eventfd", err)
	}
	// Each expiry and each write is an edge, so neither is ever read.
	if err := d.register(d.timerFD, 0, unix.EPOLLIN); err != nil {
		return err
	}
	return d.register(d.wakeFD, 0, unix.EPOLLIN)
}

func (d *Driver) register(fd int, generation int32, events uint32) error {
	event := unix.EpollEvent{Events: events | unix.EPOLLET, Fd: int32(fd), Pad: generation}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(d.pollFD, unix.EPOLL_CTL_ADD, fd, &event))
}

// Wait implements driver.Driver.
func (d *Driver) Wait(deadline time.Duration) error {
	d.ready = append(d.ready[:copy(d.ready, d.ready[d.cursor:])], d.later...)
	d.later, d.cursor = d.later[:0], 0
	d.direct.NextSocket()
	for {
		mayWait := deadline != driver.Poll && len(d.ready) == 0
		block := mayWait && !d.busy
		if block {
			var err error
			block, err = d.arm(deadline)
			if err != nil {
				return err
			}
			mayWait = block
		}
		n, errno := d.poll(block)
		if errno == unix.EINTR {
			continue
		} else if errno != 0 {
			return os.NewSyscallError("epoll_pwait", errno)
		}
		d.busy = n >= busyEvents
		woken := d.note(d.events[:n])
		if n == batch && d.Stalled(deadline) {
			woken = d.catchUp() || woken
		}
		if woken || !mayWait || len(d.ready) > 0 {
			return nil
		}
		if d.armed == driver.Never && deadline != driver.Never && d.Elapsed() >= deadline {
			return nil
		}
	}
}

// catchUp notes the events that did not fit one batch.
func (d *Driver) catchUp() (woken bool) {
	for range len(d.sockets) / batch {
		n, errno := d.poll(false)
		if errno != 0 {
			break // The next Wait meets it again.
		}
		woken = d.note(d.events[:n]) || woken
		if n < batch {
			break
		}
	}
	return woken
}

// arm makes the timerfd expire no later than deadline, and reports false if
// that has passed. An earlier expiry is left alone: one needless wake-up is
// cheaper than a system call whenever a timeout is postponed.
func (d *Driver) arm(deadline time.Duration) (bool, error) {
	if d.armed == deadline || d.armed < deadline && deadline != driver.Never {
		return true, nil
	}
	var spec unix.ItimerSpec
	if deadline != driver.Never {
		left := deadline - d.Elapsed()
		if left <= 0 {
			return false, nil
		}
		const longest = 1 << 30 * time.Second // fits a 32-bit timespec
		spec.Value = unix.NsecToTimespec(int64(min(left, longest)))
	}
	d.armed = deadline
	return true, os.NewSyscallError("timerfd_settime", unix.TimerfdSettime(d.timerFD, 0, &spec, nil))
}

// poll fills d.events, which is on the heap and so stays put while the kernel
// writes to it.
func (d *Driver) poll(block bool) (int, unix.Errno) {
	if block {
		const forever = ^uintptr(0)
		n, _, errno := syscall.Syscall6(unix.SYS_EPOLL_PWAIT, uintptr(d.pollFD), uintptr(unsafe.Pointer(&d.events)), batch, forever, 0, 0)
		return int(n), errno
	}
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(d.pollFD), uintptr(unsafe.Pointer(&d.events)), batch, 0, 0, 0)
	return int(n), errno
}

// note records what the kernel reported, and says whether Wake was called.
func (d *Driver) note(events []unix.EpollEvent) (woken bool) {
	for i := range events {
		switch e := &events[i]; int(e.Fd) {
		case d.wakeFD:
			woken = true
		case d.timerFD:
			d.armed = driver.Never
		default:
			if s := &d.sockets[e.Fd]; s.generation == e.Pad {
				s.note(e.Events)
				d.ready = s.queue(d.ready, e.Fd)
			}
		}
	}
	return woken
}

// Submit implements driver.Driver. Nothing is ever held back.
func (*Driver) Submit() {}

// one is what Wake adds to the eventfd.
var one = binary.NativeEndian.AppendUint64(nil, 1)

// Wake implements driver.Driver.
func (d *Driver) Wake() {
	d.wakeMu.RLock()
	defer d.wakeMu.RUnlock()
	if d.wakeFD >= 0 {
		_, _ = unix.Write(d.wakeFD, one) // It fails only after 2^64 wake-ups.
	}
}

// Close implements driver.Driver.
func (d *Driver) Close() error {
	for fd := range d.sockets {
		if d.sockets[fd].is(open) {
			d.Release(driver.Socket(fd), false)
		}
	}
	d.wakeMu.Lock()
	defer d.wakeMu.Unlock()
	var err error
	for _, fd := range []*int{&d.wakeFD, &d.timerFD, &d.pollFD} {
		if *fd >= 0 {
			err = errors.Join(err, os.NewSyscallError("close", unix.Close(*fd)))
			*fd = -1
		}
	}
	return err
}
