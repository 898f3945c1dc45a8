package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"golang.org/x/sys/unix"
)

func (s *script) data() []byte { return bytes.Repeat([]byte{byte(1 + s.IntN(255))}, 1+s.amount()) }

// onFile makes a step of a call on a descriptor, which may be closed. What a folder
// answers to most of them is up to its file system.
func (s *script) onFile(op string, do func(fd int) (any, error)) func() {
	return func() {
		if slot, fd := s.slot(); !s.isFolder(fd) {
			result, err := do(fd)
			s.show(fmt.Sprint(op, " ", slot), err, result)
		}
	}
}

func (s *script) reading(op string, read func(fd int, b []byte) (int, error)) func() {
	return s.onFile(op, func(fd int) (any, error) {
		b := make([]byte, s.amount())
		n, err := read(fd, b)
		return fmt.Sprint(n, " bytes, ", crc32.ChecksumIEEE(b)), err
	})
}

func halves(b []byte) [][]byte { return [][]byte{b[:len(b)/2], b[len(b)/2:]} }

func (s *script) dataSteps() []func() {
	offset := func() int64 { return int64(s.amount() - 1) }
	return []func(){
		s.open, s.dup, s.list,
		s.reading("read", unix.Read),
		s.reading("pread", func(fd int, b []byte) (int, error) { return unix.Pread(fd, b, offset()) }),
		s.reading("readv", func(fd int, b []byte) (int, error) { return unix.Readv(fd, halves(b)) }),
		s.onFile("write", func(fd int) (any, error) { return unix.Write(fd, s.data()) }),
		s.onFile("pwrite", func(fd int) (any, error) { return unix.Pwrite(fd, s.data(), offset()) }),
		s.onFile("writev", func(fd int) (any, error) { return unix.Writev(fd, halves(s.data())) }),
		s.onFile("pwritev", func(fd int) (any, error) { return unix.Pwritev(fd, halves(s.data()), offset()) }),
		s.onFile("seek", func(fd int) (any, error) {
			return unix.Seek(fd, offset()-5, pick(s, io.SeekStart, io.SeekCurrent, io.SeekEnd, 9))
		}),
		s.onFile("ftruncate", func(fd int) (any, error) { return nil, unix.Ftruncate(fd, offset()) }),
		s.onFile("fallocate", func(fd int) (any, error) {
			const keep = unix.FALLOC_FL_KEEP_SIZE
			return nil, unix.Fallocate(fd, pick[uint32](s, 0, keep, keep|unix.FALLOC_FL_PUNCH_HOLE), offset(), int64(s.amount()))
		}),
		s.onFile("sync", func(fd int) (any, error) { return nil, pick(s, unix.Fsync, unix.Fdatasync)(fd) }),
		// The owner keeps every right, since the simulator is root and the real side may be another user.
		s.onFile("fchmod", func(fd int) (any, error) { return nil, unix.Fchmod(fd, 0o700|s.Uint32N(0o100)) }),
		s.onFile("flags", func(fd int) (any, error) {
			return unix.FcntlInt(uintptr(fd), pick(s, unix.F_GETFL, unix.F_SETFL), pick(s, 0, unix.O_APPEND, unix.O_NONBLOCK))
		}),
		s.onFile("fstat", func(fd int) (any, error) {
			var st unix.Stat_t
			err := unix.Fstat(fd, &st)
			return describe(&st), err
		}),
	}
}

func (s *script) dup() {
	from, fd := s.slot()
	copied, err := unix.Dup(fd)
	s.show(fmt.Sprint("dup ", from), err)
	if err == nil {
		to, _ := s.slot()
		s.close(to)
		s.fds[to] = copied
	}
}

// list reads a folder from its start, in pieces.
func (s *script) list() {
	slot, fd := s.slot()
	_, err := unix.Seek(fd, 0, io.SeekStart)
	var names []string
	for b, n := make([]byte, 300), 1; err == nil && n > 0; {
		n, err = unix.Getdents(fd, b)
		if err == nil {
			_, _, names = unix.ParseDirent(b[:n], -1, names)
		}
	}
	slices.Sort(names)
	s.show(fmt.Sprint("list ", slot), err, fmt.Sprintf("%.20q", names))
}

func (s *script) lockSteps() []func() {
	record := func(op string, command int) func() {
		return s.onFile(op, func(fd int) (any, error) {
			l := unix.Flock_t{
				Type:   pick[int16](s, unix.F_RDLCK, unix.F_WRLCK, unix.F_UNLCK),
				Whence: pick[int16](s, io.SeekStart, io.SeekStart, io.SeekCurrent, io.SeekEnd), Start: s.Int64N(12) - 1, Len: s.Int64N(8) - 2,
			}
			asked := fmt.Sprint(l)
			if l.Type == unix.F_UNLCK && command == unix.F_OFD_GETLK {
				return nil, nil // Its meaning depends on the kernel's release.
			}
			err := unix.FcntlFlock(uintptr(fd), command, &l)
			return fmt.Sprint(asked, " finds none: ", l.Type == unix.F_UNLCK), err // Which of several it finds is not defined.
		})
	}
	return []func(){
		s.dup, record("lock", unix.F_SETLK), record("ask", unix.F_GETLK),
		record("OFD lock", unix.F_OFD_SETLK), record("OFD lock", unix.F_OFD_SETLK), record("OFD ask", unix.F_OFD_GETLK),
		s.onFile("flock", func(fd int) (any, error) {
			how := pick(s, unix.LOCK_SH, unix.LOCK_EX, unix.LOCK_UN)
			return how, unix.Flock(fd, how|unix.LOCK_NB)
		}),
		func() {
			slot, _ := s.slot()
			s.close(slot)
			s.fds[slot], _ = unix.Open("a", unix.O_RDWR, 0)
		},
	}
}
