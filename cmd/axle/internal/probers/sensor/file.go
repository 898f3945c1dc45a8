package sensor

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// maxFileBytes is a page, which is the most that a sysfs attribute holds.
const maxFileBytes = 4096

// Why a file gives no reading.
var (
	ErrNoNumber = probe.Failf(probe.Parse, "the file does not hold one number")
	ErrTooLong  = probe.Failf(probe.Limit, "the file is longer than 4 KiB")

	errNotRegular = errors.New("not a regular file")
)

// AddFile adds the number in a file. It blocks. Its errors do not quote the file.
func (s *Set) AddFile(path string, g *Gauge) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	value, ok := convert(g, text)
	switch {
	case ok:
		s.add(g.Metric, sensorLabels(filepath.Base(filepath.Dir(path)), filepath.Base(path)), value)
	case !IsUnused(text) && text != "null":
		return ErrNoNumber
	}
	return nil
}

// IsUnused reports whether a state says that there is nothing to read.
func IsUnused(state string) bool {
	return strings.EqualFold(state, "Absent") || strings.EqualFold(state, "Disabled")
}

// ReadText returns the text of a small regular file, without the space around it. It blocks.
func ReadText(path string) (string, error) {
	// Opening a pipe or a terminal could block for good.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", &fs.PathError{Op: "read", Path: path, Err: errNotRegular}
	}
	f, err := open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", ErrTooLong
	}
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF")), err
}
