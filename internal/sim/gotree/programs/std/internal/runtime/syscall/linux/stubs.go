// Package linux declares what the overlay uses of Go's internal/runtime/syscall/linux.
package linux

// Syscall6 makes a real system call.
var Syscall6 func(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2, errno uintptr)
