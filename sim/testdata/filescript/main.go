// Filescript plays seeded scripts of calls on files, locks and mappings below its
// working folder, and prints each result. It prints the same on Linux and in the
// simulator, so it leaves out what differs between Linux's file systems, and it
// keeps the permissions that make root like any other user.
//
// Usage: filescript FIRST_SEED COUNT
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type script struct {
	*rand.Rand
	fds      [6]int
	mappings [3][]byte
	out      strings.Builder
}

func main() {
	debug.SetPanicOnFault(true)
	first, _ := strconv.ParseUint(os.Args[1], 10, 64)
	count, _ := strconv.ParseUint(os.Args[2], 10, 64)
	for seed := first; seed < first+count; seed++ {
		folder := fmt.Sprint("seed", seed)
		must(os.Mkdir(folder, 0o755))
		must(os.Chdir(folder))
		play(seed)
		must(os.Chdir(".."))
		must(os.RemoveAll(folder))
	}
	useStandardLibrary()
}

func play(seed uint64) {
	s := &script{Rand: rand.New(rand.NewPCG(seed, 0)), fds: [6]int{-1, -1, -1, -1, -1, -1}}
	unix.Umask(0o022)
	must(os.MkdirAll("d/e", 0o755))
	must(os.WriteFile("a", []byte("some text"), 0o644))
	for i := range 3 {
		s.fds[i], _ = unix.Open("a", unix.O_RDWR, 0)
	}
	groups := [][]func(){s.nameSteps(), s.dataSteps(), s.lockSteps(), s.mappingSteps()}
	favourite := groups[seed%4]
	for range 300 {
		group := pick(s, favourite, pick(s, groups...))
		pick(s, group...)()
	}
	s.showTree()
	for i := range s.fds {
		s.close(i)
	}
	for i := range s.mappings {
		s.unmap(i)
	}
	fmt.Printf("seed %d\n%s", seed, &s.out)
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func pick[T any](s *script, choices ...T) T { return choices[s.IntN(len(choices))] }

// show prints a call and its error, or else its results.
func (s *script) show(call string, err error, results ...any) {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		results = []any{unix.ErrnoName(errno)}
	} else if err != nil {
		results = []any{err}
	}
	fmt.Fprintln(&s.out, call, "=>", results)
}

// slot returns the number of a place for a descriptor, and what is there.
func (s *script) slot() (slot, fd int) {
	slot = s.IntN(len(s.fds))
	return slot, s.fds[slot]
}

func (s *script) close(slot int) {
	s.show(fmt.Sprint("close ", slot), unix.Close(s.fds[slot]))
	s.fds[slot] = -1
}

func (s *script) isFolder(fd int) bool {
	var st unix.Stat_t
	return unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

func (s *script) amount() int { return s.IntN(pick(s, 10, 10, 600, 10_000)) }
