//go:build linux && (amd64 || arm64)

package runtime

import (
	"unsafe"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
	"github.com/axle/axle/internal/sim/gotree/programs/std/internal/runtime/syscall/linux"
)

// axleSyscall is where package syscall's calls arrive. Some arguments may be
// addresses on the stack, so the stack must not move before the kernel has them.
//
//go:linkname axleSyscall
//go:nosplit
func axleSyscall(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2, errno uintptr) {
	gp, args := getg(), [6]uintptr{a1, a2, a3, a4, a5, a6}
	var caller uintptr
	if axleMaySwitch(gp) {
		caller = uintptr(unsafe.Pointer(gp))
	}
	for {
		axle.request.Args = args
		r1, errno = axleExchange(trap, caller)
		if axle.reply.Op != protocol.Wait {
			break
		}
		before := gp.stack
		axleWait()
		for i := range args {
			if before.lo <= args[i] && args[i] < before.hi {
				args[i] += gp.stack.hi - before.hi
			}
		}
	}
	if errno != 0 {
		r1 = ^uintptr(0)
	}
	if caller != 0 {
		axlePoint()
	}
	return r1, 0, errno
}

// axleWait parks the goroutine until the kernel's Wake event.
func axleWait() {
	axle.waiting++
	gopark(nil, nil, waitReasonIOWait, traceBlockNet, 2)
	axle.waiting--
}

// axleCall makes a call of the runtime's own, during which no goroutine runs.
//
//go:nosplit
func axleCall(trap, a1, a2, a3 uintptr) (value, errno uintptr) {
	axle.request.Args = [6]uintptr{a1, a2, a3}
	return axleExchange(trap, 0)
}

// axleExchange sends the request, whose arguments are in place, and does what the
// kernel asks until that answers it.
//
//go:nosplit
func axleExchange(trap, caller uintptr) (value, errno uintptr) {
	request, reply := &axle.request, &axle.reply
	request.Trap, request.Caller, request.Now, request.Points = trap, caller, axle.now, axle.points
	for {
		axleTransfer(axleSysWrite, protocol.Requests, unsafe.Pointer(request), unsafe.Sizeof(*request))
		axleTransfer(axleSysRead, protocol.Replies, unsafe.Pointer(reply), unsafe.Sizeof(*reply))
		switch reply.Op {
		case protocol.Real:
			a := &reply.Args
			request.Args[0], _, request.Args[1] = linux.Syscall6(reply.Value, a[0], a[1], a[2], a[3], a[4], a[5])
		case protocol.Stacks:
			systemstack(axlePrintStacks)
		default:
			axle.now, axle.wall = max(axle.now, reply.Now), reply.Wall
			axle.pointTime, axle.horizon, axle.pollAt = reply.PointTime, reply.Horizon, axle.points+reply.Quantum
			return reply.Value, reply.Errno
		}
		request.Trap = protocol.Result
	}
}

// axleTransfer reads or writes one message. If the test has gone, the program ends.
//
//go:nosplit
func axleTransfer(trap, fd uintptr, message unsafe.Pointer, size uintptr) {
	for {
		n, _, errno := linux.Syscall6(trap, fd, uintptr(message), size, 0, 0, 0)
		if errno == 0 && n > 0 {
			return
		}
		if errno != _EINTR {
			_, _, _ = linux.Syscall6(axleSysExitGroup, 1, 0, 0, 0, 0, 0)
		}
	}
}

func axlePrintStacks() {
	now := axle.now
	tracebackothers(getg())
	axle.now = now
}

// axleWrite carries what the runtime prints.
//
//go:nosplit
func axleWrite(fd uintptr, p unsafe.Pointer, n int32) int32 {
	written, errno := axleCall(axleSysWrite, fd, uintptr(p), uintptr(n))
	if errno != 0 {
		return -int32(errno)
	}
	return int32(written)
}

// axleNothing is what package syscall calls before and after a call.
//
//go:linkname axleNothing
//go:nosplit
func axleNothing() {}
