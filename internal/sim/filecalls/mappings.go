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
	file       *file
	offset     int64
	shared     bool
}

func wholePages(length uintptr) uintptr {
	page := uintptr(os.Getpagesize())
	return (length + page - 1) / page * page
}

// hold keeps the file open, and its mirror alive, until drop.
func (m mapping) hold() (memfd, error) {
	mirror, err := m.file.disk.Map(newMemfd)
	if err != nil {
		return 0, err
	}
	m.file.holders++
	return mirror.(memfd), nil
}

func (m mapping) drop() {
	m.file.disk.Unmap()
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
func (p *process) within(a args) (parts []mapping) {
	for _, m := range p.mappings {
		if part := m.cut(a[0], a[0]+wholePages(a[1])); !part.isEmpty() {
			parts = append(parts, part)
		}
	}
	return parts
}

func (p *process) mmap(a args) (int, error) {
	if a[3]&unix.MAP_ANONYMOUS != 0 {
		start, err := p.place(a, -1)
		return int(start), err
	}
	f, err := p.fileOf(a[4])
	m := mapping{file: f, offset: int64(a[5]), shared: a[3]&unix.MAP_SHARED != 0}
	stores := m.shared && a[2]&unix.PROT_WRITE != 0
	switch {
	case wholePages(a[5]) != a[5]:
		return 0, unix.EINVAL
	case err != nil:
		return 0, err
	case f == nil:
		return 0, unix.ENODEV
	case f.isHandle():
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
	m.start, err = p.place(a, int(mirror))
	if err != nil {
		m.drop()
		return 0, err
	}
	m.end = m.start + wholePages(a[1])
	p.mappings = append(p.mappings, m)
	if stores {
		f.disk.AllowStores()
	}
	return int(m.start), nil
}

// place maps real memory as mmap's arguments ask, over whatever was there.
func (p *process) place(a args, fd int) (uintptr, error) {
	flags := int(a[3]) &^ (unix.MAP_POPULATE | unix.MAP_LOCKED) // Those would fill the holes.
	start, err := p.Map(a[0], a[1], int(a[2]), flags, fd, int64(a[5]))
	if err == nil {
		p.forgetMappings(start, start+wholePages(a[1]))
	}
	return start, err
}

func (p *process) forgetMappings(start, end uintptr) {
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

func (p *process) munmap(a args) (int, error) {
	_, err := p.Real(unix.SYS_MUNMAP, a[:]...)
	if err == nil {
		p.forgetMappings(a[0], a[0]+wholePages(a[1]))
	}
	return 0, err
}

func (p *process) mremap(a args) (_ int, err error) {
	if a[3] == unix.MREMAP_MAYMOVE && a[2] > a[1] { // The real kernel would choose an address that does not replay.
		a[3] |= unix.MREMAP_FIXED
		a[4], err = p.Map(0, a[2], unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS, -1, 0)
		if err != nil {
			return 0, err
		}
	}
	start, err := p.Real(unix.SYS_MREMAP, a[:]...)
	if err != nil {
		return 0, err
	}
	var moved []mapping
	for _, m := range p.within(a) { // The real kernel has refused a range that spans several.
		if _, err := m.hold(); err == nil {
			m.start, m.end = start, start+wholePages(a[2])
			moved = append(moved, m)
		}
	}
	p.forgetMappings(a[0], a[0]+wholePages(a[1]))
	p.forgetMappings(start, start+wholePages(a[2]))
	p.mappings = append(p.mappings, moved...)
	return int(start), nil
}

// madvise carries out the only advice that changes what a program reads.
func (p *process) madvise(a args) (int, error) {
	if a[2] != unix.MADV_DONTNEED {
		return 0, nil
	}
	_, err := p.Real(unix.SYS_MADVISE, a[:]...)
	return 0, err
}

func (p *process) mprotect(a args) (int, error) {
	for _, m := range p.within(a) {
		if m.shared && a[2]&unix.PROT_WRITE != 0 {
			if !m.file.writable() {
				return 0, unix.EACCES
			}
			m.file.disk.AllowStores()
		}
	}
	_, err := p.Real(unix.SYS_MPROTECT, a[:]...)
	return 0, err
}

func (p *process) msync(a args) (int, error) {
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
		if err := m.file.disk.SyncRange(m.offset, int64(m.end-m.start), simdisk.Data); err != nil {
			return 0, err
		}
	}
	return 0, nil
}
