package uring

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// bufferSize suits most messages. When a stream has more than that waiting, the
// driver reads the rest directly, in larger pieces.
const bufferSize = 16 << 10

// buffers is the memory from which the kernel picks for a receive, so that
// an idle socket holds none. A page costs nothing until it is first used.
type buffers struct {
	mapping []byte
	data    []byte
	offers  []offer

	offered, published uint16 // counts, which wrap around
}

// open offers count buffers, a power of two, to the kernel.
func (b *buffers) open(r *ring, count uint32) (err error) {
	header := max(int(count)*int(unsafe.Sizeof(offer{})), os.Getpagesize())
	b.mapping, err = unix.Mmap(-1, 0, header+int(count)*bufferSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	b.offers, b.data = view[offer](b.mapping, count), b.mapping[header:]
	for id := range count {
		b.offer(uint16(id))
	}
	b.publish()

	// The kernel copies the registration. What it points to stays mapped until close.
	registration := bufferRegistration{address: addressOf(&b.offers[0]), entries: count}
	_, _, errno := unix.Syscall6(unix.SYS_IO_URING_REGISTER, uintptr(r.fd), registerBuffers,
		uintptr(unsafe.Pointer(&registration)), 1, 0, 0)
	if errno != 0 {
		return errors.Join(os.NewSyscallError("io_uring_register", errno), b.close())
	}
	return nil
}

// claim returns the bytes of a result, and offers their buffer again. They
// stay as they are until publish.
func (b *buffers) claim(r result) []byte {
	if r.flags&hasBuffer == 0 {
		return nil
	}
	id := uint16(r.flags >> bufferShift)
	b.offer(id)
	n := max(r.value, 0)
	return b.data[int(id)*bufferSize:][:n:n]
}

func (b *buffers) offer(id uint16) {
	o := &b.offers[int(b.offered)&(len(b.offers)-1)]
	o.address, o.length, o.id = addressOf(&b.data[int(id)*bufferSize]), bufferSize, id
	b.offered++
}

// publish shows the kernel the latest offers.
func (b *buffers) publish() {
	if b.published == b.offered {
		return
	}
	b.published = b.offered
	// Go has no atomic store of 16 bits, so this one rewrites the id before the
	// tail too. The pair is an aligned word of the mapping.
	first := &b.offers[0]
	word := uint32(first.id) | uint32(b.offered)<<16
	if cpu.IsBigEndian {
		word = word<<16 | word>>16
	}
	(*atomic.Uint32)(unsafe.Pointer(&first.id)).Store(word)
}

// close is safe because no receive outlasts the call that submits it.
func (b *buffers) close() error {
	mapping := b.mapping
	*b = (buffers{})
	if mapping == nil {
		return nil
	}
	return os.NewSyscallError("munmap", unix.Munmap(mapping))
}
