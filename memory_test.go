package axle_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/axle/axle"
)

func liveKiB() int {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc >> 10)
}

func TestMemoryOfAMillionTimersIsGivenBack(t *testing.T) {
	t.Setenv("AXLE_DEBUG", "")
	const n = 1_000_000
	for name, burst := range map[string]func(f *fixture){
		"fired over a second": func(f *fixture) {
			for i := range n {
				f.After(time.Duration(i)*time.Microsecond, nothing)
			}
		},
		"armed and cancelled in one turn": func(f *fixture) {
			timers := make([]axle.Timer, n/5)
			for i := range timers {
				timers[i] = f.After(sec, nothing)
			}
			for _, timer := range timers {
				timer.Cancel()
			}
		},
	} {
		virtual(t, axle.Options{Tick: ms}, func(f *fixture) {
			before := liveKiB()
			f.Defer(func() { burst(f) })
			f.drain()
			equal(f, name+": idle at once", time.Since(f.start) <= sec, true)
			equal(f, name+": timers", f.Stats().Timers, 0)

			survivor := f.After(time.Hour, nothing)
			f.After(11*sec, f.Stop)
			f.run()
			if held := liveKiB() - before; held > 1024 {
				f.Errorf("%s: %d KiB are still held", name, held)
			}
			equal(f, name+": timers afterwards", f.Stats().Timers, 1)
			equal(f, name+": a timer survives", survivor.Cancel(), true)
		})
	}
}
