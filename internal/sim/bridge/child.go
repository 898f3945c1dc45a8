//go:build linux && (amd64 || arm64)

package bridge

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// The child's real descriptors, after those of package protocol.
const (
	parcelsFD  = protocol.Requests + 1 + iota // a socket that brings it descriptors
	lifelineFD                                // a pipe whose closing kills it
	childFDs
)

// child is the real process. Its descriptors are plain numbers, since the poller
// of package os would stop the bubble's clock.
type child struct {
	pid    int
	core   int // that it is tied to, or -1
	reaped bool
	ends   [childFDs]int // the other end of each of its descriptors, or -1
}

// spawn starts a program, which waits for the reply to its first request.
func spawn(path string, args, env []string) (*child, error) {
	c := &child{core: -1}
	var theirs [childFDs]int
	for fd := range childFDs {
		c.ends[fd], theirs[fd] = -1, -1
	}
	defer closeAll(theirs[:])
	err := c.connect(&theirs)
	if err == nil {
		err = c.start(path, args, env, theirs)
	}
	if err != nil {
		c.end()
		return nil, err
	}
	return c, nil
}

func (c *child) connect(theirs *[childFDs]int) (err error) {
	for fd := range childFDs {
		var pair [2]int // the child's end, and this process's
		switch fd {
		case protocol.Replies, lifelineFD:
			err = unix.Pipe2(pair[:], unix.O_CLOEXEC)
		case protocol.Requests:
			err = unix.Pipe2(pair[:], unix.O_CLOEXEC)
			pair[0], pair[1] = pair[1], pair[0]
		case parcelsFD:
			pair, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		default:
			pair[1] = -1
			pair[0], err = unix.Open("/dev/null", unix.O_RDWR|unix.O_CLOEXEC, 0)
		}
		if err != nil {
			return fmt.Errorf("opening its descriptors: %w", err)
		}
		theirs[fd], c.ends[fd] = pair[0], pair[1]
	}
	return nil
}

func (c *child) start(path string, args, env []string, theirs [childFDs]int) (err error) {
	// In a group of its own, it gets no signal from the terminal.
	attributes := syscall.ProcAttr{Dir: "/", Env: env, Sys: &syscall.SysProcAttr{Setpgid: true}}
	for _, fd := range theirs {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	c.pid, err = syscall.ForkExec(path, args, &attributes)
	if err != nil {
		return err
	}
	// Linux sends SIGKILL when the lifeline's other end closes, however this process
	// ends. Pdeathsig would also fire when only the thread that forked ends.
	for _, setting := range [][2]int{{unix.F_SETOWN, c.pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(uintptr(theirs[lifelineFD]), setting[0], setting[1]); err != nil {
			return fmt.Errorf("tying it to the test's process: %w", err)
		}
	}
	return nil
}

func closeAll(fds []int) {
	for _, fd := range fds {
		if fd >= 0 {
			_ = unix.Close(fd) // Nothing is buffered.
		}
	}
}

// end kills the process, unless it has ended by itself, and returns how it ended.
func (c *child) end() (status unix.WaitStatus) {
	if c.pid > 0 {
		_ = unix.Kill(c.pid, unix.SIGKILL) // It is there until it is reaped.
		for {
			if _, err := unix.Wait4(c.pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
				break
			}
		}
	}
	c.reaped = true
	closeAll(c.ends[:])
	return status
}

// receive waits for the next request. It reports false if the process has ended.
func (c *child) receive(r *protocol.Request) bool {
	b := unsafe.Slice((*byte)(unsafe.Pointer(r)), unsafe.Sizeof(*r)) // It holds no pointers.
	for {
		if n, err := unix.Read(c.ends[protocol.Requests], b); !errors.Is(err, unix.EINTR) {
			return n == len(b)
		}
	}
}

// send never blocks, since the pipe is empty. If it fails, so does the next receive.
func (c *child) send(r *protocol.Reply) {
	size := unsafe.Offsetof(r.Events) + uintptr(r.Count)*unsafe.Sizeof(r.Events[0])
	_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(c.ends[protocol.Replies]), uintptr(unsafe.Pointer(r)), size)
}
