//go:build !gc || !(386 || amd64 || arm || arm64 || mips || mipsle || riscv64)

package goroutine

// Self returns the caller's ID.
func Self() ID { return fromStack() }
