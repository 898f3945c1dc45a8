//go:build linux && (amd64 || arm64)

package bridge

import (
	"bytes"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Buffer is a range of the process's memory. It has the layout of struct iovec.
type Buffer = unix.RemoteIovec

// transfer copies between b and the buffers, which hold at least as many bytes.
func (p *Process) transfer(call uintptr, b []byte, buffers ...Buffer) error {
	if len(b) == 0 {
		return nil
	}
	if p.child.reaped {
		return unix.ESRCH // Another process may have its id by now.
	}
	// The call does not block, and keeps no pointer.
	local := unix.Iovec{Base: &b[0], Len: uint64(len(b))}
	n, _, errno := unix.RawSyscall6(call, uintptr(p.child.pid), uintptr(unsafe.Pointer(&local)), 1,
		uintptr(unsafe.Pointer(unsafe.SliceData(buffers))), uintptr(len(buffers)), 0)
	switch {
	case errno != 0:
		return errno
	case int(n) < len(b):
		return unix.EFAULT
	}
	return nil
}

// Get fills b from the process's memory. Like the other calls on memory, it fails
// with EFAULT for a bad address.
func (p *Process) Get(address uintptr, b []byte) error {
	return p.transfer(unix.SYS_PROCESS_VM_READV, b, Buffer{Base: address, Len: len(b)})
}

// Put copies b into the process's memory.
func (p *Process) Put(address uintptr, b []byte) error {
	return p.transfer(unix.SYS_PROCESS_VM_WRITEV, b, Buffer{Base: address, Len: len(b)})
}

// Gather returns the first n bytes of the buffers. The result is valid until the
// next Gather or Path.
func (p *Process) Gather(buffers []Buffer, n int) ([]byte, error) {
	if cap(p.gathered) < n {
		p.gathered = make([]byte, n)
	}
	b := p.gathered[:n]
	return b, p.transfer(unix.SYS_PROCESS_VM_READV, b, buffers...)
}

// Scatter copies b into the buffers.
func (p *Process) Scatter(buffers []Buffer, b []byte) error {
	return p.transfer(unix.SYS_PROCESS_VM_WRITEV, b, buffers...)
}

// Buffers reads an array of struct iovec.
func (p *Process) Buffers(address uintptr, count int) ([]Buffer, error) {
	const most = 1024 // IOV_MAX
	if count < 0 || count > most {
		return nil, unix.EINVAL
	}
	buffers := make([]Buffer, count)
	if err := LoadSlice(p, address, buffers); err != nil {
		return nil, err
	}
	for _, b := range buffers {
		if b.Len < 0 {
			return nil, unix.EINVAL
		}
	}
	return buffers, nil
}

// Size is how many bytes of the buffers one call moves at most, as on Linux.
func Size(buffers []Buffer) (n int) {
	const most = 0x7ffff000
	for _, b := range buffers {
		n = min(n+min(b.Len, most), most)
	}
	return n
}

// Skip returns the buffers without their first n bytes. It changes them.
func Skip(buffers []Buffer, n int) []Buffer {
	for len(buffers) > 0 && buffers[0].Len <= n {
		n, buffers = n-buffers[0].Len, buffers[1:]
	}
	if len(buffers) > 0 {
		buffers[0] = Buffer{Base: buffers[0].Base + uintptr(n), Len: buffers[0].Len - n}
	}
	return buffers
}

// Path reads a string that ends with a zero byte, of up to PATH_MAX bytes.
func (p *Process) Path(address uintptr) (string, error) {
	const piece = 256 // divides every page size, so no read crosses into a page that is not there
	var text []byte
	for len(text) < unix.PathMax {
		n := piece - int(address%piece)
		b, err := p.Gather([]Buffer{{Base: address, Len: n}}, n)
		if err != nil {
			return "", err
		}
		b, _, ended := bytes.Cut(b, []byte{0})
		text = append(text, b...)
		if ended && len(text) < unix.PathMax {
			return string(text), nil
		}
		address += uintptr(n)
	}
	return "", unix.ENAMETOOLONG
}

// BytesOf returns the memory of values that hold no pointers, such as the
// structs of package unix. The two processes lay them out alike.
func BytesOf[T any](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}

// Load reads a value that holds no pointers.
func Load[T any](p *Process, address uintptr) (T, error) {
	var v [1]T
	err := LoadSlice(p, address, v[:])
	return v[0], err
}

// LoadSlice is Load for an array.
func LoadSlice[T any](p *Process, address uintptr, into []T) error {
	return p.Get(address, BytesOf(into))
}

// Store writes values that hold no pointers.
func Store[T any](p *Process, address uintptr, values ...T) error {
	return p.Put(address, BytesOf(values))
}
