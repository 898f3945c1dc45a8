//go:build linux && (amd64 || arm64)

package filecalls

import (
	"archive/zip"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/axle/axle/internal/sim/simdisk"
)

// Args are a system call's.
type Args = [6]uintptr

// Guest is what the calls need of the process that makes them. Each error is a
// [syscall.Errno].
type Guest interface {
	// Load and Store copy from and to the process's memory.
	Load(address uintptr, b []byte) error
	Store(address uintptr, b []byte) error
	// File returns nil for an open descriptor that is not a file's, such as a socket's.
	File(fd int) (*File, error)
	Install(f *File, closeOnExec bool) (fd int, err error)
	Dup(fd int, closeOnExec bool) (int, error)
	// Descriptors lists those that are open, in order.
	Descriptors() []int
	// Perform has the process make a call about memory on the real kernel. For mmap,
	// the descriptor among the arguments is a real one of this process.
	Perform(trap uintptr, a Args) (uintptr, error)
}

// Host is what the processes of one machine share between two crashes.
type Host struct {
	view    *simdisk.View
	booted  time.Time
	locks   map[uint64][]lock // by inode
	waiters []func()
	buffer  []byte
}

// NewHost gives a disk its /tmp, if it has none.
func NewHost(view *simdisk.View) *Host {
	_ = view.Provide("tmp", fs.ModeSticky|0o777) // A test may have made a file of that name.
	return &Host{view: view, booted: time.Now(), locks: map[uint64][]lock{}}
}

// scratch returns a buffer that the next call overwrites.
func (h *Host) scratch(size int) []byte {
	if size > cap(h.buffer) {
		h.buffer = make([]byte, size)
	}
	return h.buffer[:size]
}

// Options describe a process.
type Options struct {
	PID             int
	Args            []string // with the program's name
	Folder          string   // the working folder, which is made if it is missing
	MostDescriptors int
	Rand            *rand.Rand
	Zones           *zip.Reader // Go's lib/time/zoneinfo.zip; may be nil
	// Etc gives the contents of a file such as /etc/hosts, which the disk lacks.
	Etc func(path string) ([]byte, bool)
}

// Process is the part of a process that is about files. Only the goroutine that
// drives the world may use it.
type Process struct {
	host    *Host
	guest   Guest
	options Options
	started time.Time
	speed   speed

	folder   *File
	umask    uintptr
	mappings []mapping
	call     *call // the one under way
}

// Start fails if the working folder cannot be made.
func (h *Host) Start(g Guest, o Options) (*Process, error) {
	p := &Process{host: h, guest: g, options: o, started: time.Now(), speed: drawSpeed(o.Rand), umask: 0o022}
	if err := h.view.Provide(o.Folder, 0o755); err != nil {
		return nil, err
	}
	var err error
	p.folder, err = p.open(place{h.view, simdisk.Path{Name: "/" + o.Folder}}, simdisk.Mode{FolderOnly: true}, 0)
	return p, err
}

// End lets go of what the process holds apart from its descriptors, which the
// caller closes. What it stored through mappings stays in the files.
func (p *Process) End() {
	p.forgetMappings(0, ^uintptr(0))
	p.folder.release()
}
