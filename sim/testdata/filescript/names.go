package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// name never leads out of the working folder, whatever the links are: it has ".."
// only after "e", which is never a link, and is never moved.
func (s *script) name() string {
	name := pick(s, "a", "a", "b", "c", "d", "d/a", "d/b", "c/a", "b/c", "d/e/a", "d/e/..", "d/e/../a", "./b", "d//b", "c/.", "", ".")
	if s.IntN(60) == 0 {
		return strings.Repeat("x", pick(s, 255, 256, 5000))
	}
	if name != "" && s.IntN(10) == 0 {
		name += "/"
	}
	return name
}

func describe(st *unix.Stat_t) string {
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		return fmt.Sprintf("%o", st.Mode)
	}
	return fmt.Sprintf("%o, %d bytes, %d links", st.Mode, st.Size, st.Nlink)
}

// start returns a folder in which a relative name starts.
func (s *script) start() (string, int) {
	if slot, fd := s.slot(); s.IntN(6) == 0 {
		return fmt.Sprint(slot, ":"), fd
	}
	return "", unix.AT_FDCWD
}

func (s *script) nameSteps() []func() {
	one := func(op string, do func(from int, name string) error) func() {
		return func() {
			shown, from := s.start()
			name := s.name()
			s.show(fmt.Sprintf("%s %s%.20q", op, shown, name), do(from, name))
		}
	}
	two := func(op string, do func(a, b string) error) func() {
		return func() {
			a, b := s.name(), s.name()
			err := do(a, b)
			// Where two errors apply, the kernel's release decides which one wins.
			switch {
			case err != nil && max(len(a), len(b)) > 255:
				err = unix.ENAMETOOLONG
			case (errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EINVAL)) && (strings.HasSuffix(a, "/") || strings.HasSuffix(b, "/")):
				err = unix.ENOTDIR
			}
			s.show(fmt.Sprintf("%s %.20q %.20q", op, a, b), err)
		}
	}
	const here = unix.AT_FDCWD
	return []func(){
		s.open, s.open, s.open, s.stat, s.stat, s.setTimes,
		one("mkdir", func(from int, name string) error { return unix.Mkdirat(from, name, 0o1777) }),
		one("unlink", func(from int, name string) error { return unix.Unlinkat(from, name, 0) }),
		one("rmdir", func(from int, name string) error { return unix.Unlinkat(from, name, unix.AT_REMOVEDIR) }),
		one("symlink", func(from int, name string) error {
			return unix.Symlinkat(pick(s, "a", "b", "c/", "d/a", "b/c"), from, name)
		}),
		one("chmod", func(from int, name string) error { return unix.Fchmodat(from, name, 0o700|s.Uint32N(0o100), 0) }),
		one("access", func(from int, name string) error {
			return unix.Faccessat(from, name, pick[uint32](s, unix.F_OK, unix.X_OK), 0)
		}),
		one("truncate", func(_ int, name string) error { return unix.Truncate(name, int64(s.amount()-1)) }),
		two("rename", unix.Rename),
		two("rename without replacing", func(a, b string) error { return unix.Renameat2(here, a, here, b, unix.RENAME_NOREPLACE) }),
		two("link", unix.Link),
		two("link through", func(a, b string) error { return unix.Linkat(here, a, here, b, unix.AT_SYMLINK_FOLLOW) }),
		func() {
			name, b := s.name(), make([]byte, pick(s, 2, 100))
			n, err := unix.Readlink(name, b)
			s.show(fmt.Sprintf("readlink %.20q", name), err, string(b[:max(n, 0)]))
		},
		func() { s.show("umask", nil, unix.Umask(s.IntN(0o100))) },
	}
}

func (s *script) open() {
	flags := pick(s, unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR, unix.O_RDWR)
	for _, f := range []int{unix.O_CREAT, unix.O_CREAT, unix.O_CREAT, unix.O_EXCL, unix.O_TRUNC, unix.O_APPEND, unix.O_NOFOLLOW, unix.O_SYNC} {
		if s.IntN(6) == 0 {
			flags |= f
		}
	}
	if s.IntN(8) == 0 {
		flags = pick(s, unix.O_DIRECTORY, unix.O_DIRECTORY, unix.O_PATH, unix.O_PATH|unix.O_NOFOLLOW)
	}
	shown, from := s.start()
	name := s.name()
	fd, err := unix.Openat(from, name, flags, 0o666)
	s.show(fmt.Sprintf("open %s%.20q %#o", shown, name, flags), err)
	if err == nil {
		slot, _ := s.slot()
		s.close(slot)
		s.fds[slot] = fd
	}
}

func (s *script) stat() {
	var st unix.Stat_t
	shown, from := s.start()
	name, flags := s.name(), pick(s, 0, unix.AT_SYMLINK_NOFOLLOW, unix.AT_EMPTY_PATH)
	err := unix.Fstatat(from, name, &st, flags)
	s.show(fmt.Sprintf("stat %s%.20q %#x", shown, name, flags), err, describe(&st))
}

func (s *script) setTimes() {
	var st unix.Stat_t
	name, flags := s.name(), pick(s, 0, unix.AT_SYMLINK_NOFOLLOW)
	err := unix.UtimesNanoAt(unix.AT_FDCWD, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: s.Int64N(1e9), Nsec: 5}}, flags)
	if err == nil {
		err = unix.Fstatat(unix.AT_FDCWD, name, &st, flags)
	}
	s.show(fmt.Sprintf("set the times of %.20q %#x", name, flags), err, st.Mtim)
}

func (s *script) showTree() {
	must(filepath.WalkDir(".", func(name string, e fs.DirEntry, err error) error {
		var st unix.Stat_t
		var data []byte
		must(unix.Lstat(name, &st))
		if e.Type().IsRegular() {
			data, err = os.ReadFile(name)
		}
		s.show(fmt.Sprintf("%.40s", name), err, e.Type(), describe(&st), crc32.ChecksumIEEE(data))
		return err
	}))
}
