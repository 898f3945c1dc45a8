package sim

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// goroutine is one of a stack dump, which alone tells what a goroutine waits for.
type goroutine struct {
	state string // such as "sync.Mutex.Lock"
	stack string
}

var (
	bubbleName = regexp.MustCompile(`synctest bubble \d+\b`)
	header     = regexp.MustCompile(`^goroutine \d+ [^[]*\[([^,\]]+)`)
	frame      = regexp.MustCompile(`(?m)^(\S+)\([^()]*\)\n\t(.+:\d+)`)
	creator    = regexp.MustCompile(`(?m)^created by (\S+)`)
)

func ownBubble() string {
	var start [128]byte
	return string(bubbleName.Find(start[:runtime.Stack(start[:], false)]))
}

// goroutinesOf returns those of a bubble, apart from the two that run it.
func goroutinesOf(bubble string) (all []goroutine) {
	const longest = 64 << 20
	dump := make([]byte, 1<<20)
	n := runtime.Stack(dump, true)
	for n == len(dump) && n < longest {
		dump = make([]byte, 4*n)
		n = runtime.Stack(dump, true)
	}
	for stack := range strings.SplitSeq(string(dump[:n]), "\n\n") {
		first, _, _ := strings.Cut(stack, "\n")
		state := header.FindStringSubmatch(first)
		if state != nil && bubbleName.FindString(first) == bubble &&
			!strings.Contains(stack, "\ninternal/synctest.Run(") && !strings.Contains(stack, "\ntesting/synctest.testingSynctestTest(") {
			all = append(all, goroutine{state[1], strings.TrimSpace(stack)})
		}
	}
	return all
}

// String names the goroutine's function, and the place nearest to the user's
// code at which it waits.
func (g goroutine) String() string {
	frames := slices.DeleteFunc(frame.FindAllStringSubmatch(g.stack, -1), func(f []string) bool { return isPlumbing(f[1]) })
	if len(frames) == 0 {
		return g.state
	}
	text := fmt.Sprintf("%s in %s at %s", g.state, frames[0][1], frames[0][2])
	if outermost := frames[len(frames)-1][1]; outermost != frames[0][1] {
		text += ", under " + outermost
	} else if by := creator.FindStringSubmatch(g.stack); by != nil && !isPlumbing(by[1]) {
		text += ", started by " + by[1]
	}
	return text
}

func isPlumbing(function string) bool {
	const axle = "github.com/axle/axle/"
	prefixes := []string{"runtime.", "internal/", "sync.", "time.", "testing.", "testing/", "syscall.", "os.", "net.", axle + "internal/", axle + "sim."}
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(function, p) })
}

func describeWaits(all []goroutine) string {
	lines := make([]string, len(all))
	for i, g := range all {
		lines[i] = g.String()
	}
	return tally(lines)
}
