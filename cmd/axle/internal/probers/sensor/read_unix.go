//go:build unix

package sensor

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// rawFile stays clear of Go's poller. That takes a driver's EAGAIN for a reason to
// wait until the file is readable, which a sysfs attribute may never signal.
type rawFile struct {
	fd   int
	path string
}

func open(path string) (io.ReadCloser, error) {
	fd, err := uninterrupted(func() (int, error) {
		return syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return rawFile{fd, path}, nil
}

func (f rawFile) Read(p []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return syscall.Read(f.fd, p) })
	switch {
	case err != nil:
		return 0, &fs.PathError{Op: "read", Path: f.path, Err: err}
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

func (f rawFile) Close() error { return syscall.Close(f.fd) }

// uninterrupted gives up in the end, since a driver may answer EINTR for good.
func uninterrupted(call func() (int, error)) (n int, err error) {
	for range 100 {
		n, err = call()
		if !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	return n, err
}
