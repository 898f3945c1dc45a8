//go:build !linux

package axle

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/axle/axle/internal/driver"
)

func openNative(Backend) (driver.Driver, error) {
	return nil, fmt.Errorf("it needs Linux, and this is %s: %w", runtime.GOOS, errors.ErrUnsupported)
}
