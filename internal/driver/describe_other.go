//go:build !unix

package driver

import (
	"errors"
	"fmt"
	"runtime"
)

func describe(int) (Description, error) {
	return Description{}, fmt.Errorf("adopting a descriptor on %s: %w", runtime.GOOS, errors.ErrUnsupported)
}
