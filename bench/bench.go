package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A bench is what a side works with. It is also a testserver.T.
type bench struct {
	role  role
	reply func(reply)

	mu       sync.Mutex
	cleanups []func()
}

// size returns full, or short in a pass that only checks results.
func (b *bench) size(full, short int) int {
	if b.role.Short {
		return short
	}
	return full
}

// cpu runs work, which returns how many operations it did, and gives the CPU
// time that this whole process spent on each.
func (b *bench) cpu(work func() (operations int)) sample {
	return b.cpuOf(os.Getpid(), work)
}

// cpuOf is cpu for the time of another process.
func (b *bench) cpuOf(pid int, work func() (operations int)) sample {
	before, err := cpuTime(pid)
	b.check(err)
	n := work()
	after, err := cpuTime(pid)
	b.check(err)
	if n <= 0 {
		b.Fatalf("a slice did no work")
	}
	return sample{Cost: float64(after-before) / float64(n)}
}

// memory runs build, which makes n things that outlive it, and gives the live
// heap and stack bytes of each. A slice adds to what earlier ones built.
func (b *bench) memory(n int, build func()) sample {
	before := liveBytes()
	build()
	after := liveBytes()
	runtime.KeepAlive(build) // and with it whatever it stored its things in
	return sample{Cost: float64(after-before) / float64(n)}
}

func liveBytes() int64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc + m.StackInuse)
}

// percentile sorts values and returns the one at p, from 0 to 100.
func percentile[V time.Duration | float64](values []V, p float64) V {
	slices.Sort(values)
	at := p / 100 * float64(len(values)-1)
	low := int(at)
	high := min(low+1, len(values)-1)
	return values[low] + V(float64(values[high]-values[low])*(at-float64(low)))
}

// check fails the row if err is not nil.
func (b *bench) check(err error) {
	if err != nil {
		b.Fatalf("%v", err)
	}
}

// Fatalf fails the row and ends the side's process. Any goroutine may call it.
func (b *bench) Fatalf(format string, args ...any) {
	b.exit(reply{Failure: fmt.Sprintf(format, args...)})
}

// Skipf leaves the side out of the table, for a reason that the table gives.
func (b *bench) Skipf(format string, args ...any) {
	b.exit(reply{Skipped: fmt.Sprintf(format, args...)})
}

// Helper does nothing.
func (b *bench) Helper() {}

// Cleanup has fn called when the side ends, before those given earlier.
func (b *bench) Cleanup(fn func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanups = append(b.cleanups, fn)
}

func (b *bench) exit(last reply) {
	b.reply(last)
	b.cleanUp()
	os.Exit(1)
}

func (b *bench) cleanUp() {
	for {
		b.mu.Lock()
		last := len(b.cleanups) - 1
		if last < 0 {
			b.mu.Unlock()
			return
		}
		fn := b.cleanups[last]
		b.cleanups = b.cleanups[:last]
		b.mu.Unlock()
		fn()
	}
}
