//go:build linux && (amd64 || arm64)

package filecalls

import (
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

const zoneFolder = "/usr/share/zoneinfo"

// accounts has the only user, as whom every program runs.
var accounts = map[string]string{"/etc/passwd": "root:x:0:0:root:/root:/bin/sh\n", "/etc/group": "root:x:0:\n"}

// systemView returns a small disk of the system's files around a path, or nil if
// the system has none there. It is made for one call, so what it holds is up to date.
func (p *Process) systemView(absolute string) *simdisk.View {
	within := func(folder string) bool { return strings.HasPrefix(absolute+"/", folder+"/") }
	var fill func(system)
	switch {
	case within("/dev"):
		fill = system.addDevices
	case within("/proc"):
		fill = p.addProc
	case within(zoneFolder) && p.options.Zones != nil:
		fill = func(s system) { s.addZones(p.options.Zones, path.Clean("."+absolute[len(zoneFolder):])) }
	case within("/etc"):
		text, ok := p.options.Etc(absolute)
		if !ok && accounts[absolute] == "" {
			return nil
		}
		fill = func(s system) { s.add(absolute, 0o644, string(text)+accounts[absolute]) }
	default:
		return nil
	}
	s := system{simdisk.New(systemHost{p.started}, rand.New(rand.NewPCG(0, 0))).View()}
	fill(s)
	return s.View
}

// systemHost is the host of a disk that has no faults and no history.
type systemHost struct{ made time.Time }

func (systemHost) DiskFaults() simdisk.Faults           { return simdisk.Faults{} }
func (h systemHost) Now() time.Time                     { return h.made }
func (systemHost) Pause(time.Duration, <-chan struct{}) {}
func (systemHost) NoteDisk(simdisk.Call)                {}

// system is such a disk while it is filled. Nothing can go wrong on it.
type system struct{ *simdisk.View }

// add makes a file, a device, a folder, or a symbolic link to the text.
func (s system) add(name string, mode fs.FileMode, text string) {
	_ = s.MkdirAll(path.Dir(name), 0o755)
	switch to := (simdisk.Path{Name: name}); mode.Type() {
	case fs.ModeDir:
		_ = s.Mkdir(to, mode.Perm())
	case fs.ModeSymlink:
		_ = s.Symlink(text, to)
	default:
		if f, err := s.Open(to, simdisk.Mode{Create: true, Perm: mode}); err == nil {
			_, _, _ = f.Write([]byte(text), 0)
		}
	}
}

func (s system) addDevices() {
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr"} {
		s.add("/dev/"+name, fs.ModeDevice|0o666, "")
	}
}

func (f *File) readDevice(b []byte) int {
	switch f.file.Path() {
	case "/dev/null":
		return 0
	case "/dev/zero", "/dev/full":
		clear(b)
	default:
		for i := range b {
			b[i] = byte(f.process.options.Rand.Uint32())
		}
	}
	return len(b)
}

func (f *File) writeDevice(length int) (int, error) {
	if f.file.Path() == "/dev/full" {
		return 0, unix.ENOSPC
	}
	return length, nil
}

// addZones adds one zone, or the names in one folder of zones.
func (s system) addZones(zones fs.FS, name string) {
	if data, err := fs.ReadFile(zones, name); err == nil {
		s.add(path.Join(zoneFolder, name), 0o644, string(data))
		return
	}
	entries, _ := fs.ReadDir(zones, name) // If there is no such folder, the call finds nothing.
	for _, e := range entries {
		s.add(path.Join(zoneFolder, name, e.Name()), e.Type()|0o755, "")
	}
}
