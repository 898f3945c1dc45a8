//go:build linux && (amd64 || arm64)

package filecalls

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

// mapping is a part of the process's memory that shows a file.
type mapping struct {
	start, end uintptr
	file       *File
	offset     int64
	shared     bool
}

func wholePages(length uintptr) uintptr {
	page := uintptr(os.Getpagesize())
	return (length + page - 1) / page * page
}

// hold keeps the file open, and its mirror alive, until drop.
func (m mapping) hold() (memfd, error) {
	mirror, err := m.file.file.Map(newMemfd)
	if err != nil {
		return 0, err
	}
	m.file.holders++
	return mirror.(memfd), nil
}

func (m mapping) drop() {
	m.file.file.Unmap()
	m.file.release()
}

// cut returns the part that lies within a range, which may be empty.
func (m mapping) cut(start, end uintptr) mapping {
	start = max(start, m.start)
	m.offset += int64(start - m.start)
	m.start, m.end = start, min(end, m.end)
	return m
}

func (m mapping) isEmpty() bool { return m.start >= m.end }

// within returns the mapped parts of the range that a call's first two arguments give.
func (p *Process) within(a Args) (parts []mapping) {
	for _, m := range p.mappings {
		if part := m.cut(a[0], a[0]+wholePages(a[1])); !part.isEmpty() {
			parts = append(parts, part)
		}
	}
	return parts
}

func (p *Process) isMapped(a Args) bool { return len(p.within(a)) > 0 }

// mapsFile is also true of memory that takes the place of a file's.
func mapsFile(p *Process, a Args) bool {
	return a[3]&unix.MAP_ANONYMOUS == 0 || a[3]&unix.MAP_FIXED != 0 && p.isMapped(a)
}

func (p *Process) mmap(a Args) (int, error) {
	if a[3]&unix.MAP_ANONYMOUS != 0 {
		return p.replace(unix.SYS_MMAP, a)
	}
	f, err := p.guest.File(descriptor(a[4]))
	m := mapping{file: f, offset: int64(a[5]), shared: a[3]&unix.MAP_SHARED != 0}
	stores := m.shared && a[2]&unix.PROT_WRITE != 0
	switch {
	case wholePages(a[5]) != a[5]:
		return 0, unix.EINVAL
	case err != nil:
		return 0, err
	case f == nil:
		return 0, unix.ENODEV
	case f.flags&unix.O_PATH != 0:
		return 0, unix.EBADF
	case a[1] == 0:
		return 0, unix.EINVAL
	case !f.readable() || stores && !f.writable():
		return 0, unix.EACCES
	case !f.kind.IsRegular():
		return 0, unix.ENODEV
	}
	mirror, err := m.hold()
	if err != nil {
		return 0, err
	}
	a[3], a[4] = a[3]&^(unix.MAP_POPULATE|unix.MAP_LOCKED), uintptr(mirror) // Those would fill the holes.
	if m.start, err = p.guest.Perform(unix.SYS_MMAP, a); err != nil {
		m.drop()
		return 0, err
	}
	m.end = m.start + wholePages(a[1])
	p.addMapping(m)
	if stores {
		f.file.AllowStores()
	}
	return int(m.start), nil
}

func (p *Process) addMapping(m mapping) {
	p.forgetMappings(m.start, m.end)
	p.mappings = append(p.mappings, m)
}

func (p *Process) forgetMappings(start, end uintptr) {
	var kept []mapping
	for _, m := range p.mappings {
		if m.cut(start, end).isEmpty() {
			kept = append(kept, m)
			continue
		}
		for _, rest := range slices.DeleteFunc([]mapping{m.cut(0, start), m.cut(end, m.end)}, mapping.isEmpty) {
			if _, err := rest.hold(); err == nil {
				kept = append(kept, rest)
			}
		}
		m.drop()
	}
	p.mappings = kept
}

// replace makes a call after which its range shows no file.
func (p *Process) replace(trap uintptr, a Args) (int, error) {
	result, err := p.guest.Perform(trap, a)
	if err == nil {
		p.forgetMappings(a[0], a[0]+wholePages(a[1]))
	}
	return int(result), err
}

func (p *Process) munmap(a Args) (int, error) { return p.replace(unix.SYS_MUNMAP, a) }

func (p *Process) mremap(a Args) (int, error) {
	m := p.within(a)[0] // The real kernel refuses a range that is not within one mapping.
	if _, err := m.hold(); err != nil {
		return 0, err
	}
	start, err := p.replace(unix.SYS_MREMAP, a)
	if err != nil {
		m.drop()
		return 0, err
	}
	m.start, m.end = uintptr(start), uintptr(start)+wholePages(a[2])
	p.addMapping(m)
	return start, nil
}

func (p *Process) mprotect(a Args) (int, error) {
	for _, m := range p.within(a) {
		if m.shared && a[2]&unix.PROT_WRITE != 0 {
			if !m.file.writable() {
				return 0, unix.EACCES
			}
			m.file.file.AllowStores()
		}
	}
	_, err := p.guest.Perform(unix.SYS_MPROTECT, a)
	return 0, err
}

func (p *Process) msync(a Args) (int, error) {
	const both = unix.MS_SYNC | unix.MS_ASYNC
	if wholePages(a[0]) != a[0] || a[2]&both == both || a[2]&^(both|unix.MS_INVALIDATE) != 0 {
		return 0, unix.EINVAL
	}
	for _, m := range p.within(a) {
		if a[2]&unix.MS_SYNC == 0 || !m.shared || !m.file.writable() {
			continue
		}
		if err := m.file.mayFail(); err != nil {
			return 0, err
		}
		if err := m.file.file.SyncRange(m.offset, int64(m.end-m.start), simdisk.Data); err != nil {
			return 0, err
		}
	}
	return 0, nil
}
