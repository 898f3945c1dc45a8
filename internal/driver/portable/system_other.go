//go:build !linux

package portable

import (
	"errors"
	"fmt"
	"net"
	"runtime"

	"github.com/axle/axle/internal/driver"
)

const controlSize = 0

func ttlOf([]byte) uint8 { return 0 }

func dropped(uintptr) int { return 0 }

func dropOutput(uintptr, driver.Network) {}

func autobind(uintptr) error { return nil }

func openSerial(string, driver.Options) (net.Conn, error) {
	return nil, fmt.Errorf("serial lines on %s: %w", runtime.GOOS, errors.ErrUnsupported)
}

func listenICMP(driver.Endpoint, driver.Options) (net.Conn, error) {
	return nil, fmt.Errorf("ICMP on %s: %w", runtime.GOOS, errors.ErrUnsupported)
}
