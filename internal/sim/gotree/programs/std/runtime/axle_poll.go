//go:build linux && (amd64 || arm64)

package runtime

import (
	"unsafe"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// axlePoll asks the kernel for events, and waits for one up to the given time.
func axlePoll(until int64, busy bool) {
	axleCall(protocol.Idle, uintptr(until), uintptr(bool2int(busy)), 0)
	var woken gList
	var signals uint64
	for _, e := range axle.reply.Events[:axle.reply.Count] {
		switch e.Kind {
		case protocol.Ready:
			axleReady(&woken, (*pollDesc)(unsafe.Add(nil, e.Token)), e.Flags) // These are never freed.
		case protocol.Wake:
			ready(guintptr(e.Token).ptr(), 0, false)
		case protocol.Signal:
			signals |= 1 << (e.Flags - 1)
		}
	}
	injectglist(&woken)
	// Delivering a signal may take a call, which overwrites the events.
	for s := uint32(1); signals != 0; s, signals = s+1, signals>>1 {
		if signals&1 != 0 {
			axleDeliver(s)
		}
	}
}

// axleReady wakes those who wait for a descriptor. An event for one that has been
// closed may wake the next owner of its pollDesc, which then tries in vain.
func axleReady(woken *gList, pd *pollDesc, events uint32) {
	const in, out, failed, hungUp, peerDone = 0x1, 0x4, 0x8, 0x10, 0x2000
	var mode int32
	if events&(in|peerDone|hungUp|failed) != 0 {
		mode += 'r'
	}
	if events&(out|hungUp|failed) != 0 {
		mode += 'w'
	}
	if mode != 0 {
		netpollAdjustWaiters(netpollready(woken, pd, mode))
	}
}

// The rest is the interface of the runtime's network poller.

func netpollopen(fd uintptr, pd *pollDesc) uintptr {
	_, errno := axleCall(protocol.Watch, fd, uintptr(unsafe.Pointer(pd)), 0)
	return errno
}

func netpollinit()                         {}
func netpollIsPollDescriptor(uintptr) bool { return false }
func netpollclose(uintptr) uintptr         { return 0 } // Closing the descriptor ends the watch.
func netpollarm(*pollDesc, int)            {}
func netpollBreak()                        {}
func netpoll(int64) (gList, int32)         { return gList{}, 0 }
