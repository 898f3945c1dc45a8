package syscall

import (
	errorspkg "errors" // The package has a variable of that name.
	_ "unsafe"         // for go:linkname
)

//go:linkname axleSyscall runtime.axleSyscall
func axleSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2, errno uintptr)

// axleRefuseChild also makes the call, so that the test's report names it.
func axleRefuseChild() error {
	_, _, _ = axleSyscall(SYS_EXECVE, 0, 0, 0, 0, 0, 0)
	return errorspkg.New("a simulated program cannot start child processes")
}
