package main

// The memory that cancelling a timer and arming it anew has to touch, in the order in which each
// address becomes known: the caller's handle, the wheel's entry, and that entry's place in its slot.
const (
	handleBytes = 16
	entryBytes  = 32
	linkBytes   = 4
)

// dependentMisses follows as many pointers through as much memory as loopRearm does with so many
// timers, and does nothing else. It shows how much of that row's cost is the memory's.
func dependentMisses(live int) side {
	return func(b *bench) func() sample {
		live, n := timerSizes(b, live, timerSlice)
		handles := make([][handleBytes / 4]uint32, live)
		entries := make([][entryBytes / 4]uint32, live)
		links := make([][linkBytes / 4]uint32, live)
		var pick scatter
		for i := range live {
			handles[i][0], entries[i][0] = uint32(pick.below(live)), uint32(pick.below(live))
		}
		return func() sample {
			return b.cpu(func() int {
				last := uint32(0)
				for range n {
					// Each round waits for the one before, as the clock's reading makes a real call wait.
					entry := handles[(pick.below(live)+int(last&1))%live][0]
					link := &links[entries[entry][0]][0]
					*link++
					last = *link
				}
				return n
			})
		}
	}
}
