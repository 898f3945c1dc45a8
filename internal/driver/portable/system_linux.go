package portable

import (
	"net"
	"os"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/sock"
)

// controlSize is the room for a datagram's control messages.
const controlSize = sock.ControlSize

func queuesAreEmpty(fd int, n driver.Network) bool { return sock.Settled(fd, n) }

func ttlOf(control []byte) uint8 { return sock.TTLOf(control) }

func dropped(fd uintptr) int { return sock.Dropped(int(fd)) }

func dropOutput(fd uintptr, n driver.Network) { sock.DropOutput(int(fd), n) }

func autobind(fd uintptr) error { return sock.Autobind(fd) }

func openSerial(path string, o driver.Options) (net.Conn, error) {
	fd, err := sock.OpenSerial(path, o)
	if err != nil {
		return nil, err
	}
	return file{os.NewFile(uintptr(fd), path)}, nil
}

func listenICMP(at driver.Endpoint, o driver.Options) (net.Conn, error) {
	fd, _, err := sock.Listen(at, o)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), "")
	defer f.Close()
	return net.FileConn(f)
}
