package axle

import (
	"errors"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/epoll"
)

func openNative(b Backend) (driver.Driver, error) {
	if b == IOUring {
		return nil, errors.ErrUnsupported
	}
	return epoll.Open()
}
