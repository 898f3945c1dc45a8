package axle

import (
	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/epoll"
	"github.com/axle/axle/internal/driver/uring"
)

func openNative(b Backend) (driver.Driver, error) {
	if b == IOUring {
		return uring.Open()
	}
	return epoll.Open()
}
