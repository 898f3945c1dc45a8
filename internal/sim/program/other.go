//go:build !(linux && (amd64 || arm64))

package program

import (
	"syscall"

	"github.com/axle/axle/internal/sim/world"
)

// Build fails with ErrUnsupported.
func Build(string, string, []string) (*Executable, error) { return nil, ErrUnsupported }

// Process never exists on this system.
type Process struct{ PID int }

// Start fails with ErrUnsupported.
func Start(*world.Host, *Executable, Options) (*Process, error) { return nil, ErrUnsupported }

// Signal does nothing.
func (*Process) Signal(syscall.Signal) {}

// PowerOff does nothing.
func (*Process) PowerOff() {}

// Output is empty.
func (*Process) Output() string { return "" }

// Inspect finds nothing.
func (*Process) Inspect() (pid int, goroutines string) { return 0, "" }

// Get fails with ErrUnsupported.
func (*Process) Get(uintptr, []byte) error { return ErrUnsupported }
