//go:build linux && (amd64 || arm64)

package runtime

import (
	"unsafe"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// axleDeliver hands a simulated signal to package os/signal, or back to the kernel.
func axleDeliver(sig uint32) {
	if !sigsend(sig) && !signal_ignored(sig) {
		axleCall(protocol.Unhandled, uintptr(sig), 0, 0)
	}
}

// axleDie ends the process as the signal does where no handler is installed.
//
//go:nosplit
func axleDie(sig uint32) { axleCall(protocol.Unhandled, uintptr(sig), 1, 0) }

// axleRealSignal reports that it has dealt with a real signal.
func axleRealSignal(sig uint32, info *siginfo, context unsafe.Pointer, gp *g) bool {
	c := &sigctxt{info, context}
	switch {
	case sig == _SIGSYS && c.sigFromSeccomp():
		// Assembly or C code has made a system call, which the filter has stopped.
		trap, result := axleTrapped(c, &axle.request.Args)
		value, errno := axleExchange(trap, 0)
		if errno != 0 {
			value = -errno
		}
		*result = uint64(value)
	case sig == _SIGVTALRM:
		axleTick(c, gp)
	default:
		return false
	}
	return true
}

// axleTick comes at intervals of real processor time. It ends a program whose clock
// stands still, and otherwise changes nothing that the program can see.
func axleTick(c *sigctxt, gp *g) {
	if axle.now != axle.lastTickAt {
		axle.lastTickAt, axle.spinTicks = axle.now, 0
		return
	}
	axle.spinTicks++
	if axle.spinTicks < axle.settings.SpinTicks {
		return
	}
	print("fatal error: a goroutine spins, and no other can run: it reaches no allocation, lock, atomic operation, channel, clock or system call\n\n")
	goroutineheader(gp)
	tracebacktrap(c.sigpc(), c.sigsp(), c.siglr(), gp)
	exit(2)
}
