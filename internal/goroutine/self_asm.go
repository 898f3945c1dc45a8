//go:build gc && (386 || amd64 || arm || arm64 || mips || mipsle || riscv64)

package goroutine

// Self returns the caller's ID: the address of the runtime's record of it, which
// never moves. Nothing is read from there.
func Self() ID
