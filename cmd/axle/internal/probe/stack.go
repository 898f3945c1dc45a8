package probe

// GrowStack takes a new coroutine's stack to 8 KiB, in one step and while it has few frames to move. Left alone it
// would double twice, each time with more. A prober that needs that much calls it first.
func GrowStack() { useStack(0) }

//go:noinline
func useStack(i int) byte {
	var frame [5 << 10]byte
	return frame[i]
}
