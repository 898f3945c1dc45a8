package poller

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// By default Go lets garbage grow as large as what is live. With many targets that
// is a gigabyte, so it gets garbageRoom, or leastGarbagePercent if that is more.
const (
	garbageRoom         = 96 << 20
	leastGarbagePercent = 10
)

func garbagePercent(live uint64) int {
	return int(min(max(100*garbageRoom/max(live, 1), leastGarbagePercent), 100))
}

// boundGarbage follows the size of the heap, unless the operator has set the collector's variables.
func boundGarbage(stopped <-chan struct{}) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 100; ; {
		metrics.Read(live)
		if next := garbagePercent(live[0].Value.Uint64()); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
		select {
		case <-stopped:
			return
		case <-time.After(5 * time.Second):
		}
	}
}
