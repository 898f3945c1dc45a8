package runtime

import (
	"github.com/axle/axle/internal/sim/gotree/programs/std/internal/abi"
	"github.com/axle/axle/internal/sim/gotree/programs/std/internal/runtime/syscall/linux"
)

const axleSysRead, axleSysWrite, axleSysExitGroup = 63, 64, 94

// axleRealCallPC returns the address of the function that makes real system calls.
func axleRealCallPC() uintptr { return abi.FuncPCABI0(linux.Syscall6) }

// axleTrapped reads a system call from the registers, and returns the register for its result.
func axleTrapped(c *sigctxt, args *[6]uintptr) (trap uintptr, result *uint64) {
	r := &c.regs().regs
	for i := range args {
		args[i] = uintptr(r[i])
	}
	return uintptr(r[8]), &r[0]
}
