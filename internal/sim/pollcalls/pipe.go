//go:build linux && (amd64 || arm64)

package pollcalls

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

const (
	atomicWrite     = 4096 // PIPE_BUF
	defaultPipeSize = 64 << 10
	largestPipe     = 1 << 20
)

type pipe struct {
	bytes          []byte
	size           int
	reader, writer *pipeEnd
}

type pipeEnd struct {
	notifier
	*pipe
	closed bool
}

func createPipe(c *bridge.Call) (int, error) {
	flags := c.Int(1)
	if flags&^(unix.O_CLOEXEC|unix.O_NONBLOCK) != 0 {
		return 0, unix.EINVAL
	}
	p := &pipe{size: defaultPipeSize}
	p.reader, p.writer = &pipeEnd{pipe: p}, &pipeEnd{pipe: p}
	return 0, c.OpenPair(c.Args[0],
		func() (int, error) { return c.Files.Open(p.reader, unix.S_IFIFO, flags|unix.O_RDONLY) },
		func() (int, error) { return c.Files.Open(p.writer, unix.S_IFIFO, flags|unix.O_WRONLY) })
}

func (p *pipe) room() int { return p.size - len(p.bytes) }

func (p *pipe) Queued() (in, out int) { return len(p.bytes), 0 }

func (p *pipe) Read(_ *bridge.Call, most int) ([]byte, error) {
	if len(p.bytes) == 0 && most > 0 && !p.writer.closed {
		return nil, unix.EAGAIN
	}
	wasFull, n := p.room() < atomicWrite, min(most, len(p.bytes))
	taken := p.bytes[:n]
	p.bytes = p.bytes[n:]
	if wasFull {
		p.writer.queue.Notify(p.writer.Poll())
	}
	return taken, nil
}

func (p *pipe) Write(c *bridge.Call, b []byte) (int, error) {
	switch {
	case len(b) == 0:
		return 0, nil
	case p.reader.closed:
		c.Signal(unix.SIGPIPE)
		return 0, unix.EPIPE
	case p.room() < min(len(b), atomicWrite):
		return 0, unix.EAGAIN
	}
	n := min(len(b), p.room())
	p.bytes = append(p.bytes, b[:n]...)
	p.reader.queue.Notify(unix.POLLIN)
	return n, nil
}

func (p *pipe) Fcntl(c *bridge.Call, command int) (int, error) {
	switch command {
	case unix.F_GETPIPE_SZ:
	case unix.F_SETPIPE_SZ:
		size := 1 << bits.Len(uint(max(c.Int(2), atomicWrite)-1))
		if size > largestPipe {
			return 0, unix.EPERM
		}
		if size < len(p.bytes) {
			return 0, unix.EBUSY
		}
		p.size = size
		p.writer.queue.Notify(p.writer.Poll())
	default:
		return 0, unix.EINVAL
	}
	return p.size, nil
}

func (e *pipeEnd) Poll() uint32 {
	if e == e.reader {
		return bridge.If(len(e.bytes) > 0, unix.POLLIN) | bridge.If(e.writer.closed, unix.POLLHUP)
	}
	return bridge.If(e.room() >= atomicWrite, unix.POLLOUT) | bridge.If(e.reader.closed, unix.POLLERR)
}

func (e *pipeEnd) Close() {
	e.closed = true
	for _, end := range []*pipeEnd{e.reader, e.writer} {
		if !end.closed {
			end.queue.Notify(end.Poll())
		}
	}
}
