//go:build linux && (amd64 || arm64)

package pollcalls

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

// poller finds the events of several descriptors, and remembers what to wait for.
type poller struct {
	*bridge.Call
	queues []*bridge.Queue
}

// events gives POLLNVAL for a closed descriptor. A regular file is always ready.
func (p *poller) events(fd int) uint32 {
	d, err := p.Files.Get(fd)
	if err != nil {
		return unix.POLLNVAL
	}
	file, ok := d.File.(bridge.Pollable)
	if !ok {
		return unix.POLLIN | unix.POLLOUT
	}
	p.queues = append(p.queues, file.Queue())
	return file.Poll()
}

// Poll is poll(2), with the timeout already read.
func Poll(c *bridge.Call, timeout time.Duration) (int, error) {
	if c.Args[1] > uintptr(c.Files.Limit) {
		return 0, unix.EINVAL
	}
	entries := make([]unix.PollFd, c.Args[1])
	if err := bridge.LoadSlice(c.Process, c.Args[0], entries); err != nil {
		return 0, err
	}
	p, ready := poller{Call: c}, 0
	for i := range entries {
		e := &entries[i]
		e.Revents = 0
		if e.Fd >= 0 {
			e.Revents = int16(p.events(int(e.Fd))) & (e.Events | always | unix.POLLNVAL)
		}
		if e.Revents != 0 {
			ready++
		}
	}
	if ready == 0 {
		if err := wait(c, timeout, p.queues...); err != nil {
			return 0, err
		}
	}
	return ready, bridge.Store(c.Process, c.Args[0], entries...)
}

// selected are the events that count for each of select's three sets.
var selected = [...]uint32{unix.POLLIN | unix.POLLHUP | unix.POLLERR, unix.POLLOUT | unix.POLLERR, unix.POLLPRI}

// Select is select(2), with the timeout already read.
func Select(c *bridge.Call, timeout time.Duration) (int, error) {
	if c.Int(0) < 0 {
		return 0, unix.EINVAL
	}
	p, count, ready := poller{Call: c}, min(c.Int(0), c.Files.Limit), 0
	var sets [len(selected)][]uint64
	for i, wanted := range selected {
		if c.Args[1+i] == 0 {
			continue
		}
		sets[i] = make([]uint64, (count+63)/64)
		if err := bridge.LoadSlice(c.Process, c.Args[1+i], sets[i]); err != nil {
			return 0, err
		}
		n, err := p.keepReady(sets[i], count, wanted)
		if err != nil {
			return 0, err
		}
		ready += n
	}
	if ready == 0 {
		if err := wait(c, timeout, p.queues...); err != nil {
			return 0, err
		}
	}
	for i, set := range sets {
		if err := bridge.Store(c.Process, c.Args[1+i], set...); err != nil {
			return 0, err
		}
	}
	return ready, nil
}

// keepReady takes the descriptors that lack the events out of a set, and counts the rest.
func (p *poller) keepReady(set []uint64, count int, wanted uint32) (ready int, err error) {
	for fd := range count {
		word, bit := &set[fd/64], uint64(1)<<(fd%64)
		if *word&bit == 0 {
			continue
		}
		switch events := p.events(fd); {
		case events == unix.POLLNVAL:
			return 0, unix.EBADF
		case events&wanted == 0:
			*word &^= bit
		default:
			ready++
		}
	}
	return ready, nil
}
