package axle

import (
	"fmt"
	"os"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/portable"
)

// Backend names a driver: the way a loop talks to the operating system. Every
// promise holds on each of them. One asked for by name that cannot open is an
// error.
type Backend string

const (
	// Auto is the driver that $AXLE_BACKEND names, if set. Otherwise it is
	// Epoll, or Portable where that cannot open.
	Auto Backend = ""
	// IOUring saves CPU with thousands of busy connections on Linux.
	// Containers often forbid it.
	IOUring Backend = "io_uring"
	// Epoll is the default on Linux.
	Epoll Backend = "epoll"
	// Portable runs on the net and time packages, everywhere. It also runs
	// timers, posts and offloads inside a testing/synctest bubble.
	Portable Backend = "portable"
)

const backendVariable = "AXLE_BACKEND"

func open(b Backend) (driver.Driver, Backend, error) {
	source := "Options.Backend"
	if b == Auto {
		b, source = Backend(os.Getenv(backendVariable)), "$"+backendVariable
	}
	switch b {
	case Auto:
		if d, err := openNative(Epoll); err == nil {
			return d, Epoll, nil
		}
		return portable.Open(), Portable, nil
	case Portable:
		return portable.Open(), Portable, nil
	case Epoll, IOUring:
		d, err := openNative(b)
		if err != nil {
			return nil, b, fmt.Errorf("axle: the %s driver cannot open: %w; leave %s empty to use one that can", b, err, source)
		}
		return d, b, nil
	}
	return nil, b, fmt.Errorf("axle: %s is %q; it must be empty, %q, %q or %q", source, b, Epoll, IOUring, Portable)
}
