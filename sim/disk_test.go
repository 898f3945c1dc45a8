package sim_test

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/disk"
	"github.com/axle/axle/sim"
)

func create(d disk.FS, name, text string) disk.File {
	f := must(d.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o644))
	must(io.WriteString(f, text))
	return f
}

func succeed(errs ...error) {
	for _, err := range errs {
		must(0, err)
	}
}

func contents(d disk.FS, name string) string {
	f, err := d.OpenFile(name, os.O_RDONLY, 0)
	if os.IsNotExist(err) {
		return "absent"
	}
	defer func() { succeed(f.Close()) }()
	return string(must(io.ReadAll(f)))
}

func syncFolder(d disk.FS, name string) {
	f := must(d.OpenFile(name, os.O_RDONLY, 0))
	succeed(f.Sync(), f.Close())
}

// diskSuite runs on a disk that has the file a, with "hello", and the folder d, with the file b.
var diskSuite = map[string]func(*testing.T, disk.FS){
	"offsets": func(t *testing.T, d disk.FS) {
		f, b := must(d.OpenFile("a", os.O_RDWR, 0)), make([]byte, 3)
		must(f.WriteAt([]byte("!"), 7))
		equal(t, "read", string(b[:must(f.Read(b))]), "hel")
		must(f.Write([]byte("P")))
		equal(t, "position", must(f.Seek(0, io.SeekCurrent)), 4)
		equal(t, "from the end", must(f.Seek(-1, io.SeekEnd)), 7)
		n, err := f.ReadAt(b, 6)
		equal(t, "short read", string(b[:n]), "\x00!")
		equal(t, "its error", err, io.EOF)
		must(f.Seek(100, io.SeekStart))
		equal(t, "past the end", errorOf(f.Read(b)), io.EOF)
		matches(t, "before the start", errorOf(f.Seek(-1, io.SeekStart)), syscall.EINVAL)
		equal(t, "contents", contents(d, "a"), "helPo\x00\x00!")
		succeed(f.Truncate(2), f.Truncate(3), f.Sync(), f.Close())
		equal(t, "truncated", contents(d, "a"), "he\x00")
		matches(t, "closed", errorOf(f.Write(b)), fs.ErrClosed)
		matches(t, "closed twice", f.Close(), fs.ErrClosed)
	},
	"flags": func(t *testing.T, d disk.FS) {
		appending, reading := must(d.OpenFile("a", os.O_WRONLY|os.O_APPEND, 0)), must(d.OpenFile("a", os.O_RDONLY, 0))
		must(appending.Write([]byte("!")))
		equal(t, "appended", contents(d, "a"), "hello!")
		equal(t, "WriteAt works", errorOf(appending.WriteAt([]byte("x"), 0)) == nil, false)
		matches(t, "read", errorOf(appending.Read([]byte{0})), syscall.EBADF)
		matches(t, "write", errorOf(reading.Write([]byte{0})), syscall.EBADF)
		matches(t, "truncate", reading.Truncate(0), syscall.EINVAL)
		matches(t, "exclusive", errorOf(d.OpenFile("a", os.O_CREATE|os.O_EXCL, 0o644)), fs.ErrExist)
		succeed(appending.Close(), reading.Close(), create(d, "a", "x").Close())
		equal(t, "truncated", contents(d, "a"), "x")
	},
	"folders": func(t *testing.T, d disk.FS) {
		succeed(d.MkdirAll("d/a/deep", 0o755), d.MkdirAll("d", 0o755), d.MkdirAll(".", 0o755))
		syncFolder(d, ".")
		list := must(d.ReadDir("./d/"))
		equal(t, "entries", fs.FormatDirEntry(list[0])+", "+fs.FormatDirEntry(list[1]), "d a/, - b")
		equal(t, "size", must(d.Stat("d/../a")).Size(), 5)
		equal(t, "name", must(d.Stat("d/b")).Name(), "b")
		equal(t, "top", must(d.Stat(".")).IsDir(), true)
		matches(t, "MkdirAll", d.MkdirAll("a/b", 0o755), syscall.ENOTDIR)
		matches(t, "ReadDir", errorOf(d.ReadDir("a")), syscall.ENOTDIR)
		matches(t, "Stat", errorOf(d.Stat("a/b")), syscall.ENOTDIR)
		matches(t, "no parent", errorOf(d.OpenFile("e/f", os.O_CREATE, 0o644)), fs.ErrNotExist)
		matches(t, "writing", errorOf(d.OpenFile("d", os.O_RDWR, 0)), syscall.EISDIR)
		matches(t, "Remove", d.Remove("d"), syscall.ENOTEMPTY)
		succeed(d.Remove("d/a/deep"))
		matches(t, "Remove again", d.Remove("d/a/deep"), fs.ErrNotExist)
	},
	"renames": func(t *testing.T, d disk.FS) {
		replaced := must(d.OpenFile("d/b", os.O_RDONLY, 0))
		matches(t, "onto a folder", d.Rename("a", "d"), fs.ErrExist)
		matches(t, "onto a file", d.Rename("d", "a"), syscall.ENOTDIR)
		matches(t, "into itself", d.Rename("d", "d/e"), syscall.EINVAL)
		succeed(d.Rename("a", "a"), d.Rename("a", "d/b"), d.Rename("d", "e"))
		matches(t, "again", d.Rename("a", "b"), fs.ErrNotExist)
		equal(t, "moved", contents(d, "a")+" "+contents(d, "e/b"), "absent hello")
		equal(t, "still open", string(must(io.ReadAll(replaced))), "old")
		succeed(replaced.Close())
	},
	"names": func(t *testing.T, d disk.FS) {
		for _, name := range []string{"", "..", "/a", "d/../../a", "a\x00"} {
			for _, err := range []error{
				errorOf(d.OpenFile(name, os.O_RDONLY, 0)), errorOf(d.Stat(name)), errorOf(d.ReadDir(name)),
				d.Rename("a", name), d.Rename(name, "z"), d.Remove(name), d.MkdirAll(name, 0o755),
			} {
				matches(t, name, err, fs.ErrInvalid)
			}
		}
		matches(t, "the top", d.Remove("."), fs.ErrInvalid)
		matches(t, "long", errorOf(d.Stat(strings.Repeat("x", 256))), syscall.ENAMETOOLONG)
	},
}

func TestRealAndSimulatedDisksAgree(t *testing.T) {
	for name, test := range diskSuite {
		on := func(t *testing.T, d disk.FS) {
			succeed(create(d, "a", "hello").Close(), d.MkdirAll("d", 0o755), create(d, "d/b", "old").Close())
			test(t, d)
		}
		t.Run(name+"/real", func(t *testing.T) {
			if runtime.GOOS == "windows" {
				t.Skip("the suite expects the errors of POSIX")
			}
			on(t, disk.Dir(t.TempDir()))
		})
		t.Run(name+"/simulated", func(t *testing.T) {
			play(t, sim.Faults{DiskDelay: ms}, func(t *testing.T, s *scene) { on(t, s.Disk("server")) })
		})
	}
}

// survivors returns all that crashes leave of the file f, over many seeds.
func survivors(t *testing.T, write func(disk.FS)) string {
	seen := map[string]bool{}
	sim.Test(t, sim.Options{Seed: 1, Runs: 200}, func(t *testing.T, w *sim.World) {
		write(w.Disk("host"))
		w.Crash("host")
		left := contents(w.Disk("host"), "f")
		seen[left] = true
		w.Crash("host")
		equal(t, "after another crash", contents(w.Disk("host"), "f"), left)
	})
	return strings.Join(slices.Sorted(maps.Keys(seen)), ",")
}

func TestCrashKeepsWhatWasSynced(t *testing.T) {
	durable := func(d disk.FS, name, text string) disk.File {
		f := create(d, name, text)
		succeed(f.Sync())
		syncFolder(d, ".")
		return f
	}
	for want, write := range map[string]func(disk.FS){
		"old":               func(d disk.FS) { durable(d, "f", "old") },
		"absent,nameless":   func(d disk.FS) { succeed(create(d, "f", "nameless").Sync()) },
		",\x00\x00\x00,abc": func(d disk.FS) { create(d, "f", "abc"); syncFolder(d, ".") },
		"absent,removed":    func(d disk.FS) { durable(d, "f", "removed"); succeed(d.Remove("f")) },
		"new,old":           func(d disk.FS) { durable(d, "f", "old"); succeed(create(d, "g", "new").Sync(), d.Rename("g", "f")) },
		"AAaa,AAbb,aaaa": func(d disk.FS) {
			f := durable(d, "f", "aaaa")
			must(f.WriteAt([]byte("AA"), 0))
			must(f.WriteAt([]byte("bb"), 2))
		},
		",\x00\x00\x00,new,older": func(d disk.FS) { durable(d, "f", "older"); create(d, "f", "new") },
		"moved": func(d disk.FS) {
			succeed(d.MkdirAll("d", 0o755), create(d, "d/g", "moved").Sync(), d.Rename("d/g", "f"))
			syncFolder(d, ".")
		},
		"1,1\x00,1\x00\x00,12,12\x00,123": func(d disk.FS) {
			f := durable(d, "f", "1")
			must(f.Write([]byte("2")))
			must(f.Write([]byte("3")))
		},
	} {
		equal(t, "survivors", survivors(t, write), want)
	}
}

func TestCrashStopsASyncInFlightAndAllCleanUp(t *testing.T) {
	lost := 0
	sim.Test(t, sim.Options{Seed: 1, Runs: 20}, func(t *testing.T, w *sim.World) {
		d := w.Disk("host")
		f := create(d, "f", "x")
		syncFolder(d, ".")
		w.SetFaults(sim.Faults{DiskDelay: time.Second})
		returned := false
		w.Go("host", func(context.Context, *sim.Net) {
			for _, err := range []error{f.Sync(), errorOf(f.Write([]byte("y"))), f.Sync(), f.Close(), d.Remove("f")} {
				matches(t, "after the crash", err, syscall.EIO)
			}
			returned = true
		})
		succeed(w.Run(500 * ms))
		w.Crash("host")
		succeed(w.Run(0))
		equal(t, "returned at once", returned, true)
		if left := contents(w.Disk("host"), "f"); left == "" || left == "\x00" {
			lost++
		} else {
			equal(t, "contents", left, "x")
		}
	})
	equal(t, "some seed lost the write", lost > 0, true)
}

func TestDiskFillsUpAndFails(t *testing.T) {
	play(t, sim.Faults{DiskSize: 10}, func(t *testing.T, s *scene) {
		d := s.Disk("server")
		a, b := create(d, "a", "123456"), create(d, "b", "")
		n, err := b.Write([]byte("123456"))
		equal(t, "written", n, 4)
		matches(t, "write", err, syscall.ENOSPC)
		succeed(d.Remove("a"))
		matches(t, "while it is open", b.Truncate(10), syscall.ENOSPC)
		succeed(a.Close(), b.Truncate(10))
		matches(t, "far away", errorOf(b.WriteAt([]byte("x"), 1<<40)), syscall.ENOSPC)
		s.SetFaults(sim.Faults{DiskError: 1})
		matches(t, "sync", b.Sync(), syscall.EIO)
	})
}

func TestOffloadsOnASlowDiskReplay(t *testing.T) {
	history := func() (digest uint64) {
		sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
			s := newScene(t, w, sim.Faults{DiskDelay: ms})
			f, done := create(w.Disk("server"), "f", ""), 0
			for i := range byte(50) {
				axle.Offload(s.server, func(context.Context) (int, error) { return f.Write([]byte{i}) }, func(n int, _ error) { done += n })
			}
			s.run(time.Second)
			equal(t, "written", done, 50)
			digest = w.Digest()
		})
		return digest
	}
	equal(t, "digest", history(), history())
}
