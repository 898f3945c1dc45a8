//go:build !linux

package testserver

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
)

const tempRoot = ""

// reservePort finds a port that is free now. Only Linux can hold one for
// another process to listen on.
func reservePort() (port int, release func(), err error) {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, nil, fmt.Errorf("reserve a port: %w", err)
	}
	return l.Addr().(*net.TCPAddr).Port, func() {}, l.Close()
}

func confine(*exec.Cmd, *account) {}

// kill asks p to end, so that it takes its workers along, where it can be asked.
func kill(p *os.Process) {
	if p.Signal(syscall.SIGTERM) != nil {
		_ = p.Kill() // It fails only if p has gone.
	}
}

// unprivileged takes any user as it is, since confine cannot switch here.
func unprivileged(int) bool { return true }
