// Package watch tells whether files have changed. It is asked from time to
// time, which works on every file system and follows a link that is swapped.
package watch

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// trustStamp bounds how long a change can hide behind an unchanged size and time.
const trustStamp = 30 * time.Second

// Files is what was last seen of a set of files. Its zero value has seen none.
type Files struct {
	stamp string
	sum   string
	at    time.Time
}

// Changed reports whether the files, or which files there are, differ from the
// last call. Call it just before reading them too, so that no change is lost. It blocks.
func (f *Files) Changed(paths ...string) bool {
	var stamp []byte
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			stamp = fmt.Appendln(stamp, path, info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	if string(stamp) == f.stamp && time.Since(f.at) < trustStamp {
		return false
	}
	before := f.sum
	*f = Files{stamp: string(stamp), sum: checksum(paths), at: time.Now()}
	return f.sum != before
}

// checksum leaves out what cannot be read twice, such as a pipe, or at all.
func checksum(paths []string) string {
	h := sha256.New()
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if f, err := os.Open(path); err == nil {
			n, err := io.Copy(h, io.LimitReader(f, setting.MaxFileSize+1))
			fmt.Fprintln(h, path, n, err)
			f.Close()
		}
	}
	return string(h.Sum(nil))
}
