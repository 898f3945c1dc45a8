//go:build linux && (amd64 || arm64)

package bridge

import (
	"os"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/world"
)

// Of a world and its programs only one runs at a time, and handing over costs several
// times less within a core than between two. So the thread that drives the world is
// tied to the core that it is on, and each program follows it there. This changes
// nothing that a program can see, so failures are ignored.

// core is one world's.
type core struct {
	thread    int // the one that is tied, or 0
	number    int
	exchanges int // since the thread was tied
	children  int
}

// cores has an entry for each world with a live program.
var cores = struct {
	sync.Mutex
	byWorld map[*world.World]*core
}{byWorld: map[*world.World]*core{}}

// allowedCores are those that this process started with.
var allowedCores = sync.OnceValue(func() *unix.CPUSet {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(os.Getpid(), &set)
	return &set
})

func joinCore(w *world.World) *core {
	allowedCores()
	cores.Lock()
	defer cores.Unlock()
	if cores.byWorld[w] == nil {
		cores.byWorld[w] = &core{}
	}
	cores.byWorld[w].children++
	return cores.byWorld[w]
}

// leaveCore unties every thread after the last program, since a thread that a tied
// one has started is tied too.
func leaveCore(w *world.World) {
	cores.Lock()
	defer cores.Unlock()
	c := cores.byWorld[w]
	c.children--
	if c.children > 0 {
		return
	}
	c.untie()
	delete(cores.byWorld, w)
	if len(cores.byWorld) > 0 {
		return
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, t := range threads {
		if id, err := strconv.Atoi(t.Name()); err == nil {
			_ = unix.SchedSetaffinity(id, allowedCores())
		}
	}
}

func (c *core) untie() {
	if c.thread != 0 {
		_ = unix.SchedSetaffinity(c.thread, allowedCores())
	}
	c.thread = 0
}

// share brings the child to the caller's core, before the caller wakes it. Now and
// then it lets go for one exchange, so that Linux can move both to a core that is idle.
func (c *core) share(child *child) {
	const tiedFor = 2000
	c.exchanges++
	if c.exchanges >= tiedFor {
		c.untie()
		c.exchanges = 0
		return
	}
	if thread := unix.Gettid(); thread != c.thread {
		var number uint32
		// The call does not block, and keeps no pointer.
		_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&number)), 0, 0)
		if c.thread == 0 { // Otherwise the goroutine has changed threads, and the core stays.
			c.number = int(number)
		}
		c.untie()
		c.thread = thread
		tie(thread, c.number)
	}
	if child.core != c.number {
		child.core = c.number
		tie(child.pid, c.number)
	}
}

func tie(thread, core int) {
	var set unix.CPUSet
	set.Set(core)
	_ = unix.SchedSetaffinity(thread, &set)
}
