// Package syscall has the file that the overlay adds to Go's package of that name.
package syscall

// SYS_EXECVE stands for the real package's.
const SYS_EXECVE = 0

// The overlay's edits call it.
var _ = axleRefuseChild
