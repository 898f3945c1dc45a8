//go:build linux && (amd64 || arm64)

package bridge

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The real system calls that a program may make. Any other raises SIGSYS, whose
// handler sends it to the simulated kernel like the rest.
var (
	// The runtime and the race detector need these, which touch only the process.
	allowedAnywhere = []uint32{
		unix.SYS_MADVISE, unix.SYS_MUNMAP, unix.SYS_MPROTECT, unix.SYS_BRK, unix.SYS_MINCORE,
		unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_SIGALTSTACK,
		unix.SYS_FUTEX, unix.SYS_SCHED_YIELD, unix.SYS_NANOSLEEP, unix.SYS_RESTART_SYSCALL,
	}
	// The bridge's side in the runtime makes these, all from one function.
	allowedToTheBridge = []uint32{
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_RECVMSG, unix.SYS_CLOSE, unix.SYS_PRCTL, unix.SYS_EXIT_GROUP,
		unix.SYS_MMAP, unix.SYS_MREMAP, unix.SYS_MSYNC,
	}
)

// Offsets in struct seccomp_data, of the low halves of its fields.
const (
	dataTrap, dataArch, dataPC, dataArgs = 0, 4, 8, 16
)

// filter returns the seccomp program, given where the function for real calls is.
func filter(bridge uintptr) []unix.SockFilter {
	const functionSize = 64 // The instruction is nearer to its start than that.
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	allow := []unix.SockFilter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	allowEach := func(traps []uint32) (code []unix.SockFilter) {
		for _, trap := range traps {
			code = append(code, when(unix.BPF_JEQ, trap, allow)...)
		}
		return load(dataTrap, code)
	}
	fromBridge := load(dataPC+4, when(unix.BPF_JEQ, uint32(bridge>>32),
		load(dataPC, when(unix.BPF_JGE, uint32(bridge),
			unless(unix.BPF_JGE, uint32(bridge)+functionSize, allowEach(allowedToTheBridge))))))
	anonymous := when(unix.BPF_JEQ, unix.SYS_MMAP, load(dataArgs+3*8, when(unix.BPF_JSET, unix.MAP_ANONYMOUS, allow)))
	native := slices.Concat(fromBridge, allowEach(allowedAnywhere), anonymous)
	return append(load(dataArch, when(unix.BPF_JEQ, arch, native)), unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRAP})
}

func load(offset uint32, then []unix.SockFilter) []unix.SockFilter {
	return append([]unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}, then...)
}

// when runs code only if what was loaded passes the test.
func when(test uint16, k uint32, code []unix.SockFilter) []unix.SockFilter {
	return append([]unix.SockFilter{{Code: unix.BPF_JMP | test, K: k, Jf: uint8(len(code))}}, code...)
}

func unless(test uint16, k uint32, code []unix.SockFilter) []unix.SockFilter {
	return append([]unix.SockFilter{{Code: unix.BPF_JMP | test, K: k, Jt: uint8(len(code))}}, code...)
}

// confine installs the filter, and the timer by which the runtime notices a spin.
func (p *Process) confine() error {
	type arguments struct {
		tick    unix.Itimerval
		length  uintptr // with the next field, struct sock_fprog
		program uintptr
	}
	code, tick := filter(p.realCalls), unix.NsecToTimeval(int64(SpinTick))
	a := arguments{unix.Itimerval{Interval: tick, Value: tick}, uintptr(len(code)), p.scratch + unsafe.Sizeof(arguments{})}
	if err := p.Put(p.scratch, slices.Concat(BytesOf([]arguments{a}), BytesOf(code))); err != nil {
		return err
	}
	for _, call := range [][]uintptr{
		{unix.SYS_SETITIMER, uintptr(unix.ItimerVirtual), p.scratch},
		{unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1},
		{unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, p.scratch + unsafe.Offsetof(a.length)},
	} {
		if _, err := p.Real(call[0], call[1:]...); err != nil {
			return fmt.Errorf("installing a seccomp filter: %w", err)
		}
	}
	p.confined = true
	return nil
}
