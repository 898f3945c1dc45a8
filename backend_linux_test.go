package axle_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
)

// withSpareDescriptors runs fn while the process can open only so many more.
func withSpareDescriptors(t *testing.T, spare int, fn func()) {
	t.Helper()
	var fds []int
	for range spare + 1 {
		fd, err := syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		check(t, err)
		fds = append(fds, fd)
	}
	for _, fd := range fds {
		check(t, syscall.Close(fd))
	}
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(fds[spare]), Max: usual.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)) }()
	fn()
}

func TestNamedDriverThatCannotOpenGivesTheCauseAndTheWayOut(t *testing.T) {
	leaktest.Check(t)
	for spare := range 3 {
		withSpareDescriptors(t, spare, func() {
			_, err := axle.New(axle.Options{Backend: axle.Epoll})
			matches(t, "New", err, syscall.EMFILE)
			mentions(t, err, "epoll driver", "leave Options.Backend empty")
		})
	}
	t.Setenv("AXLE_BACKEND", "io_uring")
	withSpareDescriptors(t, 0, func() {
		_, err := axle.New(axle.Options{})
		mentions(t, err, "io_uring driver", "leave $AXLE_BACKEND empty")
	})
}

func TestAutoIsEpollOrElsePortable(t *testing.T) {
	leaktest.Check(t)
	t.Setenv("AXLE_BACKEND", "")
	equal(t, "driver", newFixture(t, axle.Options{}).Backend(), axle.Epoll)
	withSpareDescriptors(t, 1, func() {
		f := newFixture(t, axle.Options{})
		equal(t, "driver", f.Backend(), axle.Portable)
		f.After(ms, f.note("fired"))
		f.drain()
		f.saw("fired")
	})
}

func TestGroupThatCannotOpenEveryLoopClosesTheRest(t *testing.T) {
	leaktest.Check(t)
	withSpareDescriptors(t, 7, func() {
		_, err := axle.NewGroup(8, axle.Options{Backend: axle.Epoll})
		matches(t, "NewGroup", err, syscall.EMFILE)
	})
}

// A test cannot set the machine's clock, so this one checks which clock it is.
func TestTimersFollowTheMonotonicClock(t *testing.T) {
	f := newFixture(t, axle.Options{Backend: axle.Epoll})
	mentions(t, f.Now(), " m=+")
	files, err := filepath.Glob("/proc/self/fdinfo/*")
	check(t, err)
	for _, file := range files {
		if info, _ := os.ReadFile(file); strings.Contains(string(info), "clockid:") {
			mentions(t, string(info), "clockid: 1\n") // CLOCK_MONOTONIC
			return
		}
	}
	t.Skip("this kernel does not describe timer descriptors in /proc")
}
