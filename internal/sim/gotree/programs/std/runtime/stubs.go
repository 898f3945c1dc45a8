//go:build linux && (amd64 || arm64)

// Package runtime has the files that the overlay adds to Go's package of that name.
// Nothing imports it.
package runtime

import "unsafe"

// This file declares what the others use of the real package.

const (
	_EINTR, _SIGVTALRM, _SIGSYS     = 4, 26, 31
	waitReasonIOWait, traceBlockNet = 1, 2
)

type (
	g struct {
		stack struct{ lo, hi uintptr }
		m     *m
	}
	m struct{ curg *g }
	p struct {
		runqhead, runqtail uint32
		runq               [256]guintptr
	}
	guintptr uintptr
	gList    struct{}
	note     struct{ key uintptr }
	pollDesc struct{}
	siginfo  struct{}
	sigctxt  struct {
		info *siginfo
		ctxt unsafe.Pointer
	}
	registers struct {
		rax, rdi, rsi, rdx, r10, r8, r9 uint64
		regs                            [31]uint64
	}
)

func (guintptr) ptr() *g { return nil }
func (*sigctxt) regs() *registers {
	return &registers{regs: [31]uint64{}, rax: 0, rdi: 0, rsi: 0, rdx: 0, r10: 0, r8: 0, r9: 0}
}
func (*sigctxt) sigFromSeccomp() bool { return false }
func (*sigctxt) sigpc() uintptr       { return 0 }
func (*sigctxt) sigsp() uintptr       { return 0 }
func (*sigctxt) siglr() uintptr       { return 0 }

var (
	getg              func() *g
	canPreemptM       func(*m) bool
	isSystemGoroutine func(gp *g, fixed bool) bool
	cheaprandn        func(uint32) uint32
	bool2int          func(bool) int
	mcall             func(func(*g))
	systemstack       func(func())
	gopreempt_m       func(*g)
	gopark            func(unlock func(*g, unsafe.Pointer) bool, lock unsafe.Pointer, why, traced uint8, skip int)
	ready             func(gp *g, skip int, next bool)
	injectglist       func(*gList)
	timeSleep         func(int64)

	netpollready         func(*gList, *pollDesc, int32) int32
	netpollAdjustWaiters func(int32)
	netpollAnyWaiters    func() bool

	sigsend, signal_ignored          func(uint32) bool
	goroutineheader, tracebackothers func(*g)
	tracebacktrap                    func(pc, sp, lr uintptr, gp *g)
	fatal                            func(string)
	exit                             func(int32)
)

// The real package calls these, itself or through the overlay's edits.
var _ = []any{
	axleSyscall, axleNothing, axleHello, axleStart, axleNanotime, axleNow, axlePlace, axleEvict, axleWrite, axleSwitch, axleIdle, axleSleepOn, axleDie, axleRealSignal,
	netpollopen, netpollinit, netpollIsPollDescriptor, netpollclose, netpollarm, netpollBreak, netpoll,
}
