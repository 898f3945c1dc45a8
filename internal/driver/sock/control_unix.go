//go:build unix

package sock

import (
	"errors"
	"net"
	"sync/atomic"

	"github.com/axle/axle/internal/driver"
)

// control calls Options.Control, if there is one.
func control(fd int, network, address string, o driver.Options) error {
	if o.Control == nil {
		return nil
	}
	c := &rawConn{fd: uintptr(fd)}
	defer c.expired.Store(true)
	return o.Control(network, address, c)
}

// rawConn lends a descriptor for the length of one call. After it, the number
// could be another descriptor's.
type rawConn struct {
	fd      uintptr
	expired atomic.Bool
}

func (c *rawConn) Control(fn func(fd uintptr)) error {
	if c.expired.Load() {
		return net.ErrClosed
	}
	fn(c.fd)
	return nil
}

func (*rawConn) Read(func(uintptr) bool) error  { return errors.ErrUnsupported }
func (*rawConn) Write(func(uintptr) bool) error { return errors.ErrUnsupported }
