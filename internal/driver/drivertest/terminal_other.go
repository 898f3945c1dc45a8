//go:build !linux

package drivertest

import (
	"os"
	"testing"
)

// Terminal skips the test, since only Linux has serial ports.
func Terminal(t testing.TB) (far *os.File, path string) {
	t.Skip("serial lines need Linux")
	return nil, ""
}
