package runtime

import (
	"github.com/axle/axle/internal/sim/gotree/programs/std/internal/abi"
	"github.com/axle/axle/internal/sim/gotree/programs/std/internal/runtime/syscall/linux"
)

const axleSysRead, axleSysWrite, axleSysExitGroup = 0, 1, 231

// axleRealCallPC returns the address of the function that makes real system calls.
func axleRealCallPC() uintptr { return abi.FuncPCABIInternal(linux.Syscall6) }

// axleTrapped reads a system call from the registers, and returns the register for its result.
func axleTrapped(c *sigctxt, args *[6]uintptr) (trap uintptr, result *uint64) {
	r := c.regs()
	*args = [6]uintptr{uintptr(r.rdi), uintptr(r.rsi), uintptr(r.rdx), uintptr(r.r10), uintptr(r.r8), uintptr(r.r9)}
	return uintptr(r.rax), &r.rax
}
