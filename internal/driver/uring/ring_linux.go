package uring

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// ring is a pair of queues shared with the kernel. It knows nothing of sockets.
type ring struct {
	fd       int
	mappings [][]byte

	// These point into the mappings, and are valid until close.
	requests               []request
	results                []result
	requestTail, flags     *atomic.Uint32
	resultHead, resultTail *atomic.Uint32

	queued, submitted uint32 // counts of requests, which wrap around

	waitFlags uintptr
	argument  waitArgument
	timeout   timespec
}

// openRing returns a ring with queues of the given lengths, both powers of two.
func openRing(requests, results uint32) (*ring, error) {
	p := params{results: results, flags: setupResultsSize | setupSubmitAll | setupCooperative | setupWorkFlag}
	// The kernel is done with p when the call returns.
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(requests), uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("io_uring_setup", errno)
	}
	r := &ring{fd: int(fd), waitFlags: enterGetEvents | enterExtended}
	if p.features&featureNoIOWait != 0 {
		r.waitFlags |= enterNoIOWait // or else tools show an idle loop as waiting for a disk
	}
	if err := r.attach(&p); err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

// attach maps the queues. One mapping holds both on every kernel that takes the
// flags above.
func (r *ring) attach(p *params) error {
	size := max(p.sq.array+p.requests*4, p.cq.results+p.results*uint32(unsafe.Sizeof(result{})))
	rings, err := r.share(offsetRings, size)
	if err != nil {
		return err
	}
	requests, err := r.share(offsetRequests, p.requests*uint32(unsafe.Sizeof(request{})))
	if err != nil {
		return err
	}
	word := func(offset uint32) *atomic.Uint32 { return &view[atomic.Uint32](rings[offset:], 1)[0] }
	r.requestTail, r.flags = word(p.sq.tail), word(p.sq.flags)
	r.resultHead, r.resultTail = word(p.cq.head), word(p.cq.tail)
	r.requests, r.results = view[request](requests, p.requests), view[result](rings[p.cq.results:], p.results)

	order := view[uint32](rings[p.sq.array:], p.requests)
	for i := range order {
		order[i] = uint32(i)
	}
	return nil
}

func (r *ring) share(offset int64, size uint32) ([]byte, error) {
	b, err := unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err == nil {
		r.mappings = append(r.mappings, b)
	}
	return b, os.NewSyscallError("mmap", err)
}

// view returns the start of a mapping as n values. That is sound because the
// length is checked here, the kernel's offsets are aligned, the collector never
// moves or frees a mapping, and no T holds a pointer.
func view[T any](mapped []byte, n uint32) []T {
	var value T
	mapped = mapped[:uintptr(n)*unsafe.Sizeof(value)]
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(mapped))), n)
}

// addressOf returns a pointer as the kernel takes it inside a struct. The
// number keeps nothing alive or in place: the target must be in a mapping, or on
// the heap, which never moves, and referred to for as long as the kernel uses it.
func addressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

func (r *ring) full() bool { return r.queued-r.submitted == uint32(len(r.requests)) }

// next returns the place of a new request, in a ring that is not full. The
// caller overwrites all of it.
func (r *ring) next() *request {
	q := &r.requests[r.queued&uint32(len(r.requests)-1)]
	r.queued++
	return q
}

// enter submits all that is queued, and waits for a result until the timeout,
// which may be driver.Poll or driver.Never. It may also return sooner. After an
// error, what was not submitted is forgotten.
func (r *ring) enter(timeout time.Duration) error {
	if timeout == driver.Poll && r.queued == r.submitted && r.flags.Load()&(overflowed|workPending) == 0 {
		return nil
	}
	r.requestTail.Store(r.queued)
	for retries := 100; ; timeout = driver.Poll {
		n, errno := r.call(timeout)
		if errno == 0 {
			r.submitted += uint32(n) // A call that submits anything returns no error.
		}
		switch {
		case errno == 0 || errno == unix.ETIME || errno == unix.EINTR:
			if r.submitted == r.queued {
				return nil
			}
		case errno == unix.EAGAIN && retries > 0: // The kernel is short of memory.
			retries--
			time.Sleep(time.Millisecond)
		default:
			r.queued = r.submitted
			r.requestTail.Store(r.queued)
			return os.NewSyscallError("io_uring_enter", errno)
		}
	}
}

// call makes the system call. The kernel reads r.argument and r.timeout during
// it, and r, which is on the heap, outlives it.
func (r *ring) call(timeout time.Duration) (uintptr, unix.Errno) {
	fd, count := uintptr(r.fd), uintptr(r.queued-r.submitted)
	if timeout == driver.Poll {
		// A raw call keeps the runtime from handing the P to another thread.
		n, _, errno := unix.RawSyscall6(unix.SYS_IO_URING_ENTER, fd, count, 0, enterGetEvents, 0, 0)
		return n, errno
	}
	r.argument.timeout = 0
	if timeout != driver.Never {
		timeout = min(timeout, 1<<30*time.Second) // The kernel adds its clock to it.
		r.timeout = timespec{int64(timeout / time.Second), int64(timeout % time.Second)}
		r.argument.timeout = addressOf(&r.timeout)
	}
	// Should every P be taken on waking, go on with this thread all the same,
	// because the kernel has tied the requests to it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	n, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, fd, count, 1,
		r.waitFlags, uintptr(unsafe.Pointer(&r.argument)), unsafe.Sizeof(r.argument))
	return n, errno
}

// drain moves the results that have arrived to the end of a slice.
func (r *ring) drain(to []result) []result {
	head, tail := r.resultHead.Load(), r.resultTail.Load()
	if head == tail {
		return to
	}
	for ; head != tail; head++ {
		to = append(to, r.results[head&uint32(len(r.results)-1)])
	}
	r.resultHead.Store(head)
	return to
}

func (r *ring) close() error {
	var err error
	for _, b := range r.mappings {
		err = errors.Join(err, os.NewSyscallError("munmap", unix.Munmap(b)))
	}
	err = errors.Join(err, os.NewSyscallError("close", unix.Close(r.fd)))
	*r = ring{fd: -1}
	return err
}
