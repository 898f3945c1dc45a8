//go:build linux && (amd64 || arm64)

package filecalls

import (
	"bytes"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

// bytesOf shows a structure of the kernel's as bytes. That is sound because such a
// structure holds no pointers, and the slice keeps it alive.
func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

// loadPath reads a string that ends in a zero, and nothing from the page after it.
func (p *Process) loadPath(address uintptr) (string, error) {
	const step = 256
	var text []byte
	for len(text) <= simdisk.LongestPath {
		piece := p.host.scratch(int(min(step, simdisk.PageSize-address%simdisk.PageSize)))
		if err := p.guest.Load(address, piece); err != nil {
			return "", err
		}
		before, _, found := bytes.Cut(piece, []byte{0})
		text, address = append(text, before...), address+uintptr(len(piece))
		if found && len(text) <= simdisk.LongestPath {
			return string(text), nil
		}
	}
	return "", syscall.ENAMETOOLONG
}

// span is a buffer in the process's memory, laid out as struct iovec.
type span struct{ address, length uintptr }

// loadSpans reads the list that readv and writev take.
func (p *Process) loadSpans(address, count uintptr) ([]span, error) {
	const most = 1024 // IOV_MAX
	if count > most {
		return nil, unix.EINVAL
	}
	var all [most]span
	if err := p.guest.Load(address, bytesOf(&all)[:count*unsafe.Sizeof(span{})]); err != nil {
		return nil, err
	}
	return all[:count], nil
}

// total is cut off at what Linux moves in one call.
func total(spans []span) int {
	const most = 0x7ffff000
	var sum uintptr
	for _, s := range spans {
		sum = min(sum+min(s.length, most), most)
	}
	return int(sum)
}

// copySpans loads or stores b, across as many spans as it takes.
func copySpans(spans []span, b []byte, transfer func(uintptr, []byte) error) error {
	for _, s := range spans {
		if n := min(s.length, uintptr(len(b))); n > 0 {
			if err := transfer(s.address, b[:n]); err != nil {
				return err
			}
			b = b[n:]
		}
	}
	return nil
}
