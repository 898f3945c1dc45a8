package icmp

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/net/icmp"
)

var errForbidden = errors.New("this process may not ping: add its group to the sysctl net.ipv4.ping_group_range, " +
	"or give it the capability CAP_NET_RAW")

// Permitted returns nil if this process may ping, and otherwise an error that names the cure. It sends nothing.
func Permitted() error {
	if runtime.GOOS != "linux" {
		return errors.New("axle can ping only on Linux") // The system may allow it, but package port has no ICMP there.
	}
	socket, err := icmp.ListenPacket("udp4", "0.0.0.0")
	if err != nil {
		socket, err = icmp.ListenPacket("ip4:icmp", "0.0.0.0")
	}
	switch {
	case errors.Is(err, os.ErrPermission):
		return errForbidden
	case err != nil:
		return err
	}
	return socket.Close()
}

func (*settings) Preflight() error { return Permitted() }
