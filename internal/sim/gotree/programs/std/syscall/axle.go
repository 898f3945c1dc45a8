package syscall

import (
	"errors"
	_ "unsafe" // for go:linkname
)

//go:linkname axleSyscall runtime.axleSyscall
func axleSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2, errno uintptr)

// axleRefuseChild also makes the call, so that the test's report names it.
func axleRefuseChild() error {
	_, _, _ = axleSyscall(SYS_EXECVE, 0, 0, 0, 0, 0, 0)
	return errors.New("a simulated program cannot start child processes")
}
