package setting

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the most bytes in the configuration, or in one target file.
const MaxFileSize = 64 << 20

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)

// ReadFile reads at most MaxFileSize bytes. Its errors do not repeat the path.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > MaxFileSize {
		return nil, errTooLarge
	}
	text, err := io.ReadAll(io.LimitReader(f, MaxFileSize+1))
	return text, withoutPath(err)
}

// ReadText returns the text of a file that may begin with a byte-order mark. It blocks. Its error is an *fs.PathError.
func ReadText(path string) (string, error) {
	text, err := ReadFile(path)
	if err == nil {
		text, err = toUTF8(text)
	}
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return string(text), nil
}

// toUTF8 decodes text as its byte-order mark says, and drops the mark. Text without a mark stays as it is.
func toUTF8(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// ReadRegularFile is ReadFile for what can be read again.
func ReadRegularFile(path string) ([]byte, error) {
	// Opening a pipe could block for good.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return ReadFile(path)
}

// File locates the file that key names, for probes to read. One that they could
// not read now is only a warning, because it may be mounted later.
func (b Block) File(key string, path *string) {
	if *path == "" {
		return
	}
	*path = b.Locate(*path, Exists)
	if fault := fileFault(*path); fault != "" {
		b.Warnf(key, "%s: %q %s; probes that need it will be skipped", key, *path, fault)
	}
	b.d.record(*path)
}

// fileFault says why a file cannot be read, if it cannot.
func fileFault(path string) string {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		var f *os.File
		f, err = os.Open(path)
		if err == nil {
			f.Close()
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "does not exist"
	case err != nil:
		return fmt.Sprintf("cannot be read (%v)", withoutPath(err))
	case info.IsDir():
		return "is a folder"
	}
	return ""
}

// Locate finds a file that the block names. It prefers the folder of the configuration to the working folder.
func (b Block) Locate(name string, found func(string) bool) string {
	if filepath.IsAbs(name) {
		return name
	}
	beside := filepath.Join(filepath.Dir(b.d.file), name)
	if !found(beside) && found(name) {
		return name
	}
	return beside
}

// Exists reports whether there is, or may be, a file at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
