//go:build linux && (amd64 || arm64)

package filecalls

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

// memfd is real memory that the disk and the programs that map a file share. The
// real kernel thus keeps mappings in step with write, leaves holes unallocated, and
// raises SIGBUS beyond the file's end.
type memfd int

func newMemfd() simdisk.Mirror {
	fd, err := unix.MemfdCreate("axle", unix.MFD_CLOEXEC)
	mustHaveMemory(err)
	return memfd(fd)
}

// mustHaveMemory panics, so that a real shortage is not taken for a simulated fault.
func mustHaveMemory(err error) {
	if err != nil {
		panic(fmt.Errorf("sim: the memory behind a mapped file: %w", err))
	}
}

func (m memfd) Read(b []byte, offset int64) {
	_, err := unix.Pread(int(m), b, offset)
	mustHaveMemory(err)
}

func (m memfd) Write(b []byte, offset int64) {
	for len(b) > 0 {
		n, err := unix.Pwrite(int(m), b, offset)
		mustHaveMemory(err)
		b, offset = b[n:], offset+int64(n)
	}
}

func (m memfd) Resize(size int64) { mustHaveMemory(unix.Ftruncate(int(m), size)) }

func (m memfd) NextData(offset int64) (int64, bool) {
	next, err := unix.Seek(int(m), offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return 0, false
	}
	mustHaveMemory(err)
	return next, true
}

func (m memfd) Close() { mustHaveMemory(unix.Close(int(m))) }
