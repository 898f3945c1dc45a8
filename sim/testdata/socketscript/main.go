// Command socketscript makes seeded system calls on sockets, pipes, epoll and signals,
// and prints their results, which must be the same on Linux and in the simulator.
//
// Usage: socketscript FIRST_SEED COUNT HAS_IPV6
//
// It binds only to loopback, and sends only to sockets of its own that are still open.
package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

var out = bufio.NewWriter(os.Stdout)

func say(values ...any) { fmt.Fprintln(out, values...) }

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		out.Flush()
		panic(err)
	}
}

func main() {
	defer out.Flush()
	first, count := must(strconv.Atoi(os.Args[1])), must(strconv.Atoi(os.Args[2]))
	families := []int{unix.AF_INET, unix.AF_UNIX}
	if os.Args[3] == "true" {
		families = append(families, unix.AF_INET6)
	}
	for _, fixed := range []func(){mistakes, options, edges, blocking, batches, library} {
		fixed()
	}
	for seed := first; seed < first+count; seed++ {
		say("script", seed)
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		s := &script{Rand: r, seed: seed, family: families[r.IntN(len(families))]}
		s.run()
		signals(r)
	}
}
