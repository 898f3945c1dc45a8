package port_test

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/axle/axle/port"
)

func TestPortGivesBackTheRoomOfALongLine(t *testing.T) {
	const ports, most = 20, 16 << 10
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	input := append(bytes.Repeat([]byte{'-'}, 4<<20), "\n!"...)
	var all []*port.Port
	before := heap()
	for range ports {
		p := port.Unconnected()
		p.Show(input)
		p.Consume(len(p.Until("\n")))
		all = append(all, p)
	}
	if each := (heap() - before) / ports; each > most {
		t.Errorf("a port holds %d bytes for one byte of input", each)
	}
	for _, p := range all {
		if string(p.Data()) != "!" {
			t.Fatalf("Data is %.20q", p.Data())
		}
	}
	runtime.KeepAlive(input)
}
