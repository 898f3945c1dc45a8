//go:build linux && (amd64 || arm64)

package bridge

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// firstMapping is far from Go's heap and from the race detector's shadow memory.
const firstMapping = 0x5000_0000_0000

// Real has the process make a real system call. The seccomp filter allows those
// that change only its memory: munmap, mprotect, madvise and their like.
func (p *Process) Real(trap uintptr, args ...uintptr) (uintptr, error) {
	p.reply.Op, p.reply.Value = protocol.Real, trap
	clear(p.reply.Args[copy(p.reply.Args[:], args):])
	p.child.send(&p.reply)
	var result protocol.Request
	switch {
	case !p.child.receive(&result):
		return 0, unix.ESRCH
	case result.Args[1] != 0:
		return 0, unix.Errno(result.Args[1])
	}
	return result.Args[0], nil
}

// Map is mmap(2) in the process, of a real descriptor of this process, such as a
// memfd, or of -1 for anonymous memory. Without MAP_FIXED the address is ignored,
// and the mapping gets one that replays.
func (p *Process) Map(address, length uintptr, prot, flags, fd int, offset int64) (uintptr, error) {
	if fd >= 0 {
		theirs, err := p.pass(fd)
		if err != nil {
			return 0, err
		}
		defer func() { _, _ = p.Real(unix.SYS_CLOSE, uintptr(theirs)) }() // It is open.
		fd = theirs
	}
	fixed := flags&(unix.MAP_FIXED|unix.MAP_FIXED_NOREPLACE) != 0
	if !fixed {
		address = firstMapping + p.mapped
	}
	got, err := p.Real(unix.SYS_MMAP, address, length, uintptr(prot), uintptr(flags), uintptr(fd), uintptr(offset))
	if !fixed && err == nil {
		const alignment = 64 << 10 // the largest page; it also leaves a gap
		p.mapped += (length + 2*alignment - 1) &^ (alignment - 1)
	}
	return got, err
}

// Message is struct msghdr, with addresses in the process's memory.
type Message struct {
	Name       uintptr
	NameLen    uint32
	Vector     uintptr
	VectorLen  uintptr
	Control    uintptr
	ControlLen uintptr
	Flags      int32
}

// pass gives the process a copy of a real descriptor, and returns its number there.
func (p *Process) pass(fd int) (int, error) {
	rights := unix.UnixRights(fd)
	if err := unix.Sendmsg(p.child.ends[parcelsFD], nil, rights, nil, 0); err != nil {
		return 0, err
	}
	m := Message{Control: p.scratch + unsafe.Sizeof(Message{}), ControlLen: uintptr(len(rights))}
	if err := Store(p, p.scratch, m); err != nil {
		return 0, err
	}
	if _, err := p.Real(unix.SYS_RECVMSG, parcelsFD, p.scratch); err != nil {
		return 0, err
	}
	theirs, err := Load[int32](p, m.Control+uintptr(unix.CmsgLen(0)))
	return int(theirs), err
}

// RealPID is the id by which a debugger can attach. AllowDebugger comes first.
func (p *Process) RealPID() int { return p.child.pid }

// AllowDebugger lets the user's other processes attach where Yama would forbid it.
func (p *Process) AllowDebugger() {
	if p.pending && !p.ended {
		_, _ = p.Real(unix.SYS_PRCTL, unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY) // It fails without Yama.
	}
}

// Stacks returns the stacks of the process's goroutines. It changes nothing in
// the run. A process that has not begun to run has none.
func (p *Process) Stacks() string {
	if !p.pending || !p.confined || p.ended {
		return ""
	}
	var text []byte
	var r protocol.Request
	for p.reply.Op = protocol.Stacks; ; p.reply.Op = protocol.Done {
		p.child.send(&p.reply)
		if !p.child.receive(&r) || r.Trap != unix.SYS_WRITE {
			return string(text)
		}
		n := int(r.Args[2])
		b, _ := p.Gather([]Buffer{{Base: r.Args[1], Len: n}}, n) // The runtime's addresses are good.
		text, p.reply.Value, p.reply.Errno = append(text, b...), uintptr(n), 0
	}
}
