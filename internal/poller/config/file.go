package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)

// readFile reads at most MaxFileSize bytes. Its errors do not repeat the path.
func readFile(path string) ([]byte, error) {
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

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func readRegularFile(path string) ([]byte, error) {
	// Opening a pipe could block for good.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	return readFile(path)
}

// fileName reads the name of a file that probes will read. One that they could
// not read now is only a warning, because it may be mounted later.
func (d *decoder) fileName(n *yaml.Node, v reflect.Value, name string) {
	d.value(n, v, name)
	if v.String() == "" {
		return
	}
	path := d.locate(v.String(), exists)
	if fault := fileFault(path); fault != "" {
		d.warnf(n.Line, "%s: %q %s; probes that need it will be skipped", name, path, fault)
	}
	d.record(path)
	v.SetString(path)
}

// fileFault says why a file cannot be read, if it cannot.
func fileFault(path string) string {
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() {
		var f *os.File
		if f, err = os.Open(path); err == nil {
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

// locate prefers the folder of the configuration to the working folder.
func (d *decoder) locate(name string, found func(string) bool) string {
	if filepath.IsAbs(name) {
		return name
	}
	beside := filepath.Join(filepath.Dir(d.file), name)
	if !found(beside) && found(name) {
		return name
	}
	return beside
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// expand matches the last element of a path, as Prometheus does. A name
// without wildcards stands for itself, whether or not it exists.
func expand(pattern string) []string {
	dir, base := filepath.Split(pattern)
	if !strings.ContainsAny(base, "*?[") {
		return []string{pattern}
	}
	var paths []string
	entries, _ := os.ReadDir(filepath.Clean(dir)) // an unreadable folder holds no match, which gets a warning
	for _, e := range entries {
		hidden := strings.HasPrefix(e.Name(), ".") && !strings.HasPrefix(base, ".")
		if ok, _ := filepath.Match(base, e.Name()); ok && !hidden && !e.IsDir() {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}
