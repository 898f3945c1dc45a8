//go:build linux && (amd64 || arm64)

package filecalls

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

const wholeFile = math.MaxInt64

// owner is a process for the locks of F_SETLK, and an open file for those of
// F_OFD_SETLK and flock. The locks of flock do not meet the others.
type owner struct {
	process *process
	file    *file
	flock   bool
}

// lock covers the bytes from start up to end.
type lock struct {
	owner
	start, end int64
	kind       int16 // F_RDLCK, F_WRLCK, or F_UNLCK to give a range up
}

func (l lock) conflictsWith(other lock) bool {
	return l.owner != other.owner && l.flock == other.flock && l.start < other.end && other.start < l.end &&
		l.kind != unix.F_UNLCK && (l.kind == unix.F_WRLCK || other.kind == unix.F_WRLCK)
}

var errLocked = errors.New("the call must wait for a lock")

func (h *host) waitIfLocked(c *bridge.Call, err error) error {
	if errors.Is(err, errLocked) {
		return c.Wait(&h.unlocked)
	}
	return err
}

// Fcntl implements bridge.Controller.
func (f *file) Fcntl(c *bridge.Call, command int) (int, error) {
	if f.isHandle() {
		return 0, unix.EBADF
	}
	return 0, f.process.host.waitIfLocked(c, f.recordLock(command, c.Args[2]))
}

func (f *file) locks() []lock {
	if !f.isOnDisk() {
		return nil
	}
	return f.process.host.locks[f.disk.Inode()]
}

// setLock replaces whatever the owner held of the range, and joins what then touches.
func (f *file) setLock(l lock) {
	h := f.process.host
	var kept []lock
	gaveUp := false
	for _, old := range f.locks() {
		switch {
		case old.owner != l.owner || old.end < l.start || old.start > l.end:
			kept = append(kept, old)
		case old.kind == l.kind:
			l.start, l.end = min(l.start, old.start), max(l.end, old.end)
		default:
			before, after := old, old
			before.end, after.start = min(old.end, l.start), max(old.start, l.end)
			kept, gaveUp = append(kept, before, after), true
		}
	}
	kept = slices.DeleteFunc(append(kept, l), func(l lock) bool { return l.start >= l.end || l.kind == unix.F_UNLCK })
	slices.SortStableFunc(kept, func(a, b lock) int { return cmp.Compare(a.start, b.start) })
	if !f.isOnDisk() {
		return
	}
	h.locks[f.disk.Inode()] = kept
	if len(kept) == 0 {
		delete(h.locks, f.disk.Inode())
	}
	if gaveUp {
		h.unlocked.Notify(0)
	}
}

func (f *file) tryLock(l lock, wait bool) error {
	switch {
	case !slices.ContainsFunc(f.locks(), l.conflictsWith):
		f.setLock(l)
		return nil
	case wait:
		return errLocked
	}
	return unix.EAGAIN
}

func (f *file) flock(a args) (int, error) {
	kinds := map[uint32]int16{unix.LOCK_SH: unix.F_RDLCK, unix.LOCK_EX: unix.F_WRLCK, unix.LOCK_UN: unix.F_UNLCK}
	kind, ok := kinds[uint32(a[1])&^unix.LOCK_NB]
	if !ok {
		return 0, unix.EINVAL
	}
	l := lock{owner: owner{file: f, flock: true}, end: wholeFile, kind: kind}
	if !slices.Contains(f.locks(), l) { // Linux gives the old lock up even if it cannot take the new one.
		f.setLock(lock{owner: l.owner, end: wholeFile, kind: unix.F_UNLCK})
	}
	return 0, f.tryLock(l, a[1]&unix.LOCK_NB == 0)
}

// recordLock carries out the commands of fcntl that take a struct flock.
func (f *file) recordLock(command int, address uintptr) error {
	var by owner
	switch command {
	case unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW:
		by.process = f.process
	case unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW:
		by.file = f
	default:
		return unix.EINVAL
	}
	given, err := bridge.Load[unix.Flock_t](f.process.Process, address)
	if err != nil {
		return err
	}
	l, err := f.lockOf(by, given)
	switch {
	case err != nil:
		return err
	case command == unix.F_GETLK || command == unix.F_OFD_GETLK:
		return f.describeConflict(l, given, address)
	case l.kind == unix.F_RDLCK && !f.readable(), l.kind == unix.F_WRLCK && !f.writable():
		return unix.EBADF
	}
	return f.tryLock(l, command == unix.F_SETLKW || command == unix.F_OFD_SETLKW)
}

func (f *file) lockOf(by owner, given unix.Flock_t) (lock, error) {
	i, err := f.disk.Stat()
	if err != nil {
		return lock{}, err
	}
	origins := [...]int64{io.SeekStart: 0, io.SeekCurrent: f.offset, io.SeekEnd: i.Size}
	if given.Whence < 0 || int(given.Whence) >= len(origins) || given.Type < 0 || given.Type > unix.F_UNLCK || by.file != nil && given.Pid != 0 {
		return lock{}, unix.EINVAL
	}
	start := origins[given.Whence] + given.Start
	l := lock{owner: by, start: start, end: wholeFile, kind: given.Type}
	switch {
	case start < 0 || start+min(given.Len, 0) < 0:
		return l, unix.EINVAL
	case given.Len < 0:
		l.start, l.end = start+given.Len, start
	case given.Len > 0:
		l.end = start + min(given.Len, wholeFile-start)
	}
	return l, nil
}

func (f *file) describeConflict(l lock, answer unix.Flock_t, address uintptr) error {
	if l.kind == unix.F_UNLCK {
		return unix.EINVAL
	}
	answer.Type = unix.F_UNLCK
	if i := slices.IndexFunc(f.locks(), l.conflictsWith); i >= 0 {
		held := f.locks()[i]
		answer = unix.Flock_t{Type: held.kind, Start: held.start, Pid: -1}
		if held.end != wholeFile {
			answer.Len = held.end - held.start
		}
		if held.process != nil {
			answer.Pid = int32(held.process.PID)
		}
	}
	return bridge.Store(f.process.Process, address, answer)
}
