//go:build linux && (amd64 || arm64)

package filecalls

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

const zoneDirectory = "/usr/share/zoneinfo"

// etc makes the files that libraries look for in /etc. Every program runs as root.
var etc = map[string]func(*process) string{
	"/etc/hosts":       (*process).hostsFile,
	"/etc/hostname":    func(p *process) string { return p.Host.String() + "\n" },
	"/etc/resolv.conf": func(*process) string { return "nameserver 127.0.0.53\n" },
	"/etc/passwd":      func(*process) string { return "root:x:0:0:root:/root:/bin/sh\n" },
	"/etc/group":       func(*process) string { return "root:x:0:\n" },
}

func (p *process) hostsFile() string {
	var text strings.Builder
	text.WriteString("127.0.0.1 localhost\n::1 localhost\n")
	for _, name := range p.Host.World.Names() {
		h := p.Host.World.Find(name)
		fmt.Fprintf(&text, "%s %s\n%s %[2]s\n", h.V4, name, h.V6)
	}
	return text.String()
}

// systemView returns a small disk of the system's files around a path, or nil if
// the system has none there. It is made for one call, so what it holds is up to date.
func (p *process) systemView(absolute string) *simdisk.View {
	within := func(directory string) bool { return strings.HasPrefix(absolute+"/", directory+"/") }
	var fill func(system)
	switch {
	case within("/dev"):
		fill = system.addDevices
	case within("/proc"):
		fill = p.addProc
	case within(zoneDirectory):
		fill = func(s system) { s.addZones(p.options.GOROOT, path.Clean("."+absolute[len(zoneDirectory):])) }
	case etc[absolute] != nil:
		fill = func(s system) { s.add(absolute, 0o644, etc[absolute](p)) }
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

// add makes a file, a device, a directory, or a symbolic link to the text.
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

func (f *file) readDevice(b []byte) int {
	switch f.disk.Path() {
	case "/dev/null":
		return 0
	case "/dev/zero", "/dev/full":
		clear(b)
	default:
		for i := range b {
			b[i] = byte(f.process.rand.Uint32())
		}
	}
	return len(b)
}

func (f *file) writeDevice(length int) (int, error) {
	if f.disk.Path() == "/dev/full" {
		return 0, unix.ENOSPC
	}
	return length, nil
}

// addZones adds one zone, or the names in one directory of zones. They are Go's and
// not the machine's, so that a seed replays elsewhere.
func (s system) addZones(goroot, name string) {
	zones, err := zip.OpenReader(filepath.Join(goroot, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		return // The program says that it finds no zone.
	}
	defer func() { _ = zones.Close() }() // It was only read.
	if data, err := fs.ReadFile(zones, name); err == nil {
		s.add(path.Join(zoneDirectory, name), 0o644, string(data))
		return
	}
	entries, _ := fs.ReadDir(zones, name) // If there is no such directory, the call finds nothing.
	for _, e := range entries {
		s.add(path.Join(zoneDirectory, name, e.Name()), e.Type()|0o755, "")
	}
}
