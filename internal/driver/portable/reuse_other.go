//go:build !unix || solaris

package portable

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
)

func reusePort(syscall.RawConn) error {
	return fmt.Errorf("ReusePort on %s: %w", runtime.GOOS, errors.ErrUnsupported)
}
