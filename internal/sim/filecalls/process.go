//go:build linux && (amd64 || arm64)

package filecalls

import (
	"io/fs"
	"math/rand/v2"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/simdisk"
)

// host is what the processes of one machine share between two crashes.
type host struct {
	view      *simdisk.View
	booted    time.Time
	processes map[*bridge.Process]*process
	locks     map[uint64][]lock // by inode
	unlocked  bridge.Queue
	buffer    []byte // for reads
}

func hostOf(p *bridge.Process) *host {
	view := p.Host.DiskView()
	if view.Kernel == nil {
		_ = view.Provide("tmp", fs.ModeSticky|0o777) // The test may have put something else there.
		view.Kernel = &host{view: view, booted: time.Now(), processes: map[*bridge.Process]*process{}, locks: map[uint64][]lock{}}
	}
	return view.Kernel.(*host)
}

// Options describe a process.
type Options struct {
	Folder string // the working directory, which is made if it is missing
	GOROOT string // has the time zones
}

// process is the part of a process that is about files.
type process struct {
	*bridge.Process
	host    *host
	options Options
	started time.Time
	rand    *rand.Rand
	speed   speed

	directory *file
	umask     uintptr
	mappings  []mapping
	diskWork  diskWork // of the call under way
}

// Attach gives a process its calls on files and mappings. The handlers that it
// already has go on serving other kinds of descriptor. Attach fails if the working
// directory cannot be made.
func Attach(to *bridge.Process, o Options) error {
	h := hostOf(to)
	r := rand.New(rand.NewPCG(to.Host.World.Rand.Uint64(), 0))
	p := &process{Process: to, host: h, options: o, started: time.Now(), rand: r, speed: drawSpeed(r), umask: 0o022}
	if err := h.view.Provide(o.Folder, 0o755); err != nil {
		return err
	}
	var err error
	p.directory, err = p.open(place{h.view, simdisk.Path{Name: "/" + o.Folder}}, simdisk.Mode{DirectoryOnly: true}, 0)
	if err != nil {
		return err
	}
	to.Handlers[unix.SYS_FSTAT] = bridge.WithFile(fstatOther)
	for trap, c := range calls { // in any order
		to.Handlers[trap] = p.handler(c, to.Handlers[trap])
	}
	h.processes[to] = p
	to.AtEnd(func() {
		delete(h.processes, to)
		p.forgetMappings(0, ^uintptr(0)) // What it stored through them stays in the files.
		p.directory.release()
	})
	return nil
}

// fileOf returns nil for a descriptor that is open but is not a file's, such as a socket's.
func (p *process) fileOf(fd uintptr) (*file, error) {
	d, err := p.Files.Get(int(int32(fd)))
	if err != nil {
		return nil, err
	}
	f, _ := d.File.(*file)
	return f, nil
}
