package main

import (
	"fmt"
	"hash/crc32"
	"os"

	"golang.org/x/sys/unix"
)

func (s *script) mappingSteps() []func() {
	onMapping := func(op string, do func(m []byte) (any, error)) func() {
		return func() {
			slot := s.IntN(len(s.mappings))
			defer func() {
				if recover() != nil {
					s.show(fmt.Sprint(op, " ", slot), nil, "a fault")
				}
			}()
			if m := s.mappings[slot]; m != nil {
				result, err := do(m)
				s.show(fmt.Sprint(op, " ", slot), err, result)
			}
		}
	}
	load := onMapping("load", func(m []byte) (any, error) { return crc32.ChecksumIEEE(m[:min(s.amount(), len(m))]), nil })
	// What is stored beyond the end of a file may or may not show up later. So this
	// only changes bytes that are not zero.
	store := onMapping("store", func(m []byte) (any, error) {
		i := min(s.amount(), len(m)-1)
		if m[i] != 0 {
			m[i] = byte(1 + s.IntN(255))
		}
		return i, nil
	})
	return []func(){
		s.mmap, load, load, store, store, store, func() { s.unmap(s.IntN(len(s.mappings))) },
		func() { pick(s, s.dataSteps()...)() },
		onMapping("msync", func(m []byte) (any, error) { return nil, unix.Msync(m, pick(s, unix.MS_SYNC, unix.MS_ASYNC, 5)) }),
		onMapping("mprotect", func(m []byte) (any, error) { return nil, unix.Mprotect(m, unix.PROT_READ|pick(s, 0, unix.PROT_WRITE)) }),
		func() {
			if slot := s.IntN(len(s.mappings)); s.mappings[slot] != nil {
				m, err := unix.Mremap(s.mappings[slot], 1+s.amount(), unix.MREMAP_MAYMOVE)
				must(err)
				s.mappings[slot] = m
			}
		},
	}
}

func (s *script) mmap() {
	slot, fd := s.slot()
	protection, sharing := unix.PROT_READ|pick(s, 0, unix.PROT_WRITE, unix.PROT_WRITE), pick(s, unix.MAP_SHARED, unix.MAP_SHARED, unix.MAP_PRIVATE)
	offset := pick(s, 0, 0, 0, 0, int64(os.Getpagesize()), 1)
	m, err := unix.Mmap(fd, offset, 1+s.amount(), protection, sharing)
	s.show(fmt.Sprint("mmap ", slot, offset, protection, sharing), err, len(m))
	if err == nil {
		to := s.IntN(len(s.mappings))
		s.unmap(to)
		s.mappings[to] = m
	}
}

func (s *script) unmap(slot int) {
	if m := s.mappings[slot]; m != nil {
		s.show(fmt.Sprint("munmap ", slot), unix.Munmap(m))
	}
	s.mappings[slot] = nil
}
