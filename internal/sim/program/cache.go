//go:build linux && (amd64 || arm64)

package program

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const (
	keptFor      = 5 * 24 * time.Hour // as long as go keeps what is in its own cache
	keptVersions = 5                  // of each program, for tests that still run them
)

// lockDirectory opens the directory, inside go's build cache, for one way of building
// one program. No other process uses it until it is closed.
func lockDirectory(cache, key string) (*os.File, error) {
	cache = filepath.Join(cache, "axle-programs")
	path := filepath.Join(cache, fmt.Sprintf("%.12x", sha256.Sum256([]byte(key))))
	now := realTime()
	if err := errors.Join(os.MkdirAll(path, 0o777), os.Chtimes(path, now, now)); err != nil {
		return nil, err
	}
	for _, other := range newestFirst(cache, "*") {
		if now.Sub(other.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(cache, other.Name())) // The next build tries again.
		}
	}
	directory, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for {
		// A file system without locks still serves one build at a time.
		if err := syscall.Flock(int(directory.Fd()), syscall.LOCK_EX); !errors.Is(err, syscall.EINTR) {
			return directory, nil
		}
	}
}

// keepVersion returns a name for the file as it is now, which the next build leaves alone.
func keepVersion(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	directory := filepath.Dir(path)
	version := fmt.Sprint(path, "-", info.Sys().(*syscall.Stat_t).Ino)
	if err := os.Link(path, version); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	for i, old := range newestFirst(directory, filepath.Base(path)+"-*") {
		if i >= keptVersions && !os.SameFile(old, info) {
			_ = os.Remove(filepath.Join(directory, old.Name())) // The next build tries again.
		}
	}
	return version, nil
}

// newestFirst lists the matching entries of a directory, as far as it can be read.
func newestFirst(directory, pattern string) (found []fs.FileInfo) {
	names, _ := fs.Glob(os.DirFS(directory), pattern)
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(directory, name)); err == nil {
			found = append(found, info)
		}
	}
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return found
}

// realTime is the machine's, even inside a synctest bubble.
func realTime() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // It fails only for a bad address.
	return time.Unix(now.Unix())
}
