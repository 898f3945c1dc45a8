package leaktest

import (
	"runtime"
	"slices"
	"strings"
)

// residents marks the stacks of goroutines that belong to the standard library
// or to other tests, and that no test could end.
var residents = []string{
	"\ncreated by testing.(*T).Run",
	"\ncreated by testing.(*F).Fuzz",
	"\ncreated by os/signal.Notify",
	"\ncreated by runtime.ensureSigM",
	"\ncreated by runtime.createfing",
	"\nruntime.runCleanups(",
}

// goroutines returns the stack of every goroutine but the residents, by id.
func goroutines() map[string]string {
	found := map[string]string{}
	for stack := range strings.SplitSeq(allStacks(), "\n\n") {
		id, _, ok := strings.Cut(strings.TrimPrefix(stack, "goroutine "), " ")
		if ok && !slices.ContainsFunc(residents, func(mark string) bool { return strings.Contains(stack, mark) }) {
			found[id] = strings.TrimSpace(stack)
		}
	}
	return found
}

func allStacks() string {
	for size := 16<<10 + 1024*runtime.NumGoroutine(); ; size *= 2 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size {
			return string(buf[:n])
		}
	}
}
