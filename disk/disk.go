package disk

import (
	"io"
	"io/fs"
)

// FS is a tree of files. Names are slash-separated and relative, and "." is the
// top; one that leads out of the tree is [fs.ErrInvalid]. The methods, their
// flags and their errors are those of package os.
type FS interface {
	OpenFile(name string, flag int, perm fs.FileMode) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	MkdirAll(name string, perm fs.FileMode) error
	ReadDir(name string) ([]fs.DirEntry, error)
	Stat(name string) (fs.FileInfo, error)
}

// File is an open file or folder, with the methods of [os.File].
type File interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Sync makes a file's contents durable, or a folder's entries.
	Sync() error
	Truncate(size int64) error
}
