//go:build linux && (amd64 || arm64)

package runtime

import (
	"unsafe"

	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

// axle is all the state of a simulated program's runtime. There is one thread, so
// nothing guards it.
var axle struct {
	now, wall int64 // the monotonic clock, and what the wall clock adds to it
	pointTime int64
	horizon   int64

	points    uint64 // how many the program has passed
	preemptAt uint64
	pollAt    uint64
	started   bool

	paused   int // goroutines that a preemption has put to sleep
	waiting  int // goroutines in a system call
	sleepers *axleSleeper

	placed     uintptr // how much address space axlePlace has used
	evictions  uint32
	spinTicks  uint32
	lastTickAt int64

	settings protocol.Settings
	request  protocol.Request
	reply    protocol.Reply
	scratch  [protocol.ScratchSize / 8]uint64
}

// axleHello returns the seed of all the runtime's randomness.
func axleHello() [32]byte {
	axleCall(protocol.Hello, uintptr(unsafe.Pointer(&axle.settings)), uintptr(unsafe.Pointer(&axle.scratch)), axleRealCallPC())
	return axle.settings.Seed
}

func axleStart() {
	axleCall(protocol.Started, 0, 0, 0)
	axle.started = true
}

// axleNanotime moves the clock on, so that no two readings are equal.
//
//go:nosplit
func axleNanotime() int64 {
	axle.now++
	return axle.now
}

func axleNow() (sec int64, nsec int32, mono int64) {
	axlePoint()
	t := axle.now + axle.wall
	sec, nsec = t/1e9, int32(t%1e9)
	if nsec < 0 {
		sec, nsec = sec-1, nsec+1e9
	}
	return sec, nsec, axle.now
}

// axlePlace chooses the address of memory for which the runtime has no preference.
// Linux would choose at random, and such addresses show in stack traces.
//
//go:nosplit
func axlePlace(wanted unsafe.Pointer, size uintptr) unsafe.Pointer {
	const first, page = 0x4000_0000_0000, 64 << 10
	if wanted != nil {
		return wanted
	}
	at := first + axle.placed
	axle.placed += (size + page - 1) &^ (page - 1)
	return unsafe.Add(nil, at) // It is outside the heap.
}

// axleEvict chooses which of n entries of a cache gives way.
func axleEvict(n int) uint32 {
	axle.evictions++
	return axle.evictions % uint32(n)
}
