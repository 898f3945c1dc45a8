//go:build unix

package portable

import (
	"net"
	"os"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// hasUnixgram says whether the system has unix sockets for datagrams.
const hasUnixgram = true

// Adopt implements driver.Driver.
func (d *Driver) Adopt(original *os.File, as driver.Description, o driver.Options) (driver.Socket, error) {
	fd, err := sock.Adopt(original, as, o)
	if err != nil {
		return -1, err
	}
	f := os.NewFile(uintptr(fd), original.Name())
	if !as.Accepts && (as.Network == driver.File || as.Network == driver.Packet) {
		return d.addConn(as.Network, file{f}).id, nil
	}
	defer f.Close() // Package net makes a copy.
	if as.Accepts {
		listener, err := net.FileListener(f)
		if err != nil {
			return -1, bare(err)
		}
		s := d.add(as.Network)
		s.listener = adoptedListener{listener, keepAlive(o)}
		return s.id, nil
	}
	conn, err := net.FileConn(f)
	if err != nil {
		return -1, bare(err)
	}
	setKeepAlive(conn, keepAlive(o))
	return d.addConn(as.Network, conn).id, nil
}

// adoptedListener undoes the keep-alive that package net turns on for what is
// made from a file.
type adoptedListener struct {
	net.Listener
	keepAlive net.KeepAliveConfig
}

func (l adoptedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	setKeepAlive(conn, l.keepAlive)
	return conn, err
}

func setKeepAlive(conn net.Conn, config net.KeepAliveConfig) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetKeepAliveConfig(config) // It fails only on a connection that is gone already.
	}
}
