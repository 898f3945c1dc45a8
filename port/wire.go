package port

import (
	"net"
	"time"
)

// wire is the connection that crypto/tls sees. Its writes always succeed and it
// has no deadlines, because crypto/tls keeps such errors for good.
type wire struct {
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

func (w *wire) Read(b []byte) (int, error) {
	for len(w.in) == 0 {
		if w.inErr != nil {
			return 0, w.inErr
		}
		if err := w.needInput(); err != nil {
			return 0, err
		}
	}
	n := copy(b, w.in)
	w.in = w.in[n:]
	return n, nil
}

func (w *wire) Write(b []byte) (int, error) {
	w.sink(b)
	return len(b), nil
}

func (w *wire) LocalAddr() net.Addr            { return w.local }
func (w *wire) RemoteAddr() net.Addr           { return w.remote }
func (*wire) Close() error                     { return nil }
func (*wire) SetDeadline(time.Time) error      { return nil }
func (*wire) SetReadDeadline(time.Time) error  { return nil }
func (*wire) SetWriteDeadline(time.Time) error { return nil }
