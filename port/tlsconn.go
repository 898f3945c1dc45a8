package port

import (
	"net"
	"time"
)

// bufferConn is the connection that crypto/tls sees. Its writes always succeed and it
// has no deadlines, because crypto/tls keeps such errors for good.
type bufferConn struct {
	in    []byte
	inErr error // what follows in

	// needInput is called when there is no input, and may bring some.
	needInput func() error
	sink      func([]byte)

	local, remote net.Addr
}

// errNoInput ends a read that would block. It is the one kind of error that
// crypto/tls does not keep: a net.Error that is temporary.
var errNoInput net.Error = noInputError{}

type noInputError struct{}

func (noInputError) Error() string   { return "no input yet" }
func (noInputError) Timeout() bool   { return false }
func (noInputError) Temporary() bool { return true }

func (c *bufferConn) Read(b []byte) (int, error) {
	for len(c.in) == 0 {
		if c.inErr != nil {
			return 0, c.inErr
		}
		if err := c.needInput(); err != nil {
			return 0, err
		}
	}
	n := copy(b, c.in)
	c.in = c.in[n:]
	return n, nil
}

func (c *bufferConn) Write(b []byte) (int, error) {
	c.sink(b)
	return len(b), nil
}

func (c *bufferConn) LocalAddr() net.Addr            { return c.local }
func (c *bufferConn) RemoteAddr() net.Addr           { return c.remote }
func (*bufferConn) Close() error                     { return nil }
func (*bufferConn) SetDeadline(time.Time) error      { return nil }
func (*bufferConn) SetReadDeadline(time.Time) error  { return nil }
func (*bufferConn) SetWriteDeadline(time.Time) error { return nil }
