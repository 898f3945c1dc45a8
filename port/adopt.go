package port

import (
	"cmp"
	"errors"
	"net"
	"os"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/driver"
)

var errWriteOnly = errors.New("the descriptor is open only for writing")

// Adopt makes a port of an open descriptor that can be polled: a pipe, a
// terminal, inotify, or a socket, connected or listening. A regular file is an
// error. On success f is closed, and the port owns the descriptor; after an error
// f is still the caller's. The descriptor is made non-blocking for good, also for
// whoever else shares it.
//
// A socket without a peer becomes a listener, as from [Listen], except that it
// leaves its file behind. Any other port hears Connect first, as from [Dial].
// With TLS that is the client if the configuration has ServerName or
// InsecureSkipVerify, and otherwise the server.
//
// On Windows and in a simulation the error matches errors.ErrUnsupported. Call it
// on the loop.
func Adopt(l *axle.Loop, f *os.File, h Handler, o Options) (*Port, error) {
	if f == nil {
		return nil, &net.OpError{Op: "adopt", Err: os.ErrInvalid}
	}
	d, err := driver.Describe(f)
	if err != nil {
		d.Network = driver.File
	}
	s := withDefaults(d.Network.Traits().Name, cmp.Or(d.Path, f.Name()), o)
	s.kind, s.adopted, s.writeOnly = d.Network, true, d.WriteOnly
	p := newPort(l, s, h)
	p.dialled, s.local, p.remote = !d.Listens, d.Local, d.Peer
	if d.Listens {
		s.listener = &listener{port: p}
	}
	if err == nil {
		err = p.takeOver(f, d)
	}
	if err != nil {
		return nil, p.opError("adopt", err)
	}
	f.Close()
	return p, nil
}

func (p *Port) takeOver(f *os.File, d driver.Description) error {
	s := p.setup
	if err := cmp.Or(s.check(), p.mayOpen()); err != nil {
		return err
	}
	socket, err := p.loop.Driver().Adopt(f, d, s.socketOptions())
	if err != nil {
		return err
	}
	if d.Listens {
		p.startListening(socket, d.Accepts)
		return nil
	}
	if d.WriteOnly {
		p.drained, p.own().inErr = true, errWriteOnly
	}
	p.writeClosed, p.shut = d.ReadOnly, d.ReadOnly
	p.start(socket)
	p.settle()
	return nil
}
