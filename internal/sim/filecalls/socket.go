//go:build linux && (amd64 || arm64)

package filecalls

import (
	"cmp"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/simdisk"
)

// MakeSocketFile makes the file for a unix socket that is being bound, and returns
// its absolute path. It fails with EEXIST if the name is taken.
func MakeSocketFile(of *bridge.Process, name string) (string, error) {
	p := hostOf(of).processes[of]
	mode := simdisk.Mode{Create: true, Exclusive: true, Perm: fs.ModeSocket | permissions(0o777&^p.umask)}
	f, err := p.open(p.onDisk(name), mode, 0)
	if err != nil {
		return "", err
	}
	defer f.release()
	return f.disk.Path(), nil
}

// ResolveSocket returns the absolute path of the unix socket that a name leads to.
// It does so beside ENOENT too, since the sockets of loops have no files.
func ResolveSocket(of *bridge.Process, name string) (string, error) {
	p := hostOf(of).processes[of]
	at := p.onDisk(name)
	f, err := p.open(at, simdisk.Mode{Handle: true}, unix.O_PATH)
	if err != nil {
		absolute, _ := at.view.Missing(at.path)
		return cmp.Or(absolute, name), err
	}
	defer f.release()
	if f.kind != fs.ModeSocket {
		err = unix.ECONNREFUSED
	}
	return f.disk.Path(), err
}

func (p *process) onDisk(name string) place {
	return place{p.host.view, simdisk.Path{From: p.directory.disk, Name: name}}
}
