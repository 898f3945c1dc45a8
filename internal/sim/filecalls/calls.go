//go:build linux && (amd64 || arm64)

package filecalls

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/simdisk"
)

// call is how one system call is answered. It has either do or onFile.
type call struct {
	op   string // as the history names it when a fault fails it
	cost cost

	do      func(*Process, Args) (int, error)
	applies func(*Process, Args) bool // nil if always

	onFile func(*File, Args) (int, error) // whose descriptor is the first argument
	// onOther is the error for another kind of descriptor, unless that kind answers itself.
	onOther unix.Errno
	// onHandle says that a file opened with O_PATH will do.
	onHandle bool
}

var calls = map[uintptr]call{
	unix.SYS_OPENAT:     {op: "open", cost: looks, do: (*Process).openat},
	unix.SYS_MKDIRAT:    {op: "mkdir", cost: changes, do: (*Process).mkdirat},
	unix.SYS_UNLINKAT:   {op: "remove", cost: changes, do: (*Process).unlinkat},
	unix.SYS_RENAMEAT:   {op: "rename", cost: changes, do: (*Process).renameat},
	unix.SYS_RENAMEAT2:  {op: "rename", cost: changes, do: (*Process).renameat2},
	unix.SYS_LINKAT:     {op: "link", cost: changes, do: (*Process).linkat},
	unix.SYS_SYMLINKAT:  {op: "symlink", cost: changes, do: (*Process).symlinkat},
	unix.SYS_READLINKAT: {op: "readlink", cost: looks, do: (*Process).readlinkat},
	unix.SYS_TRUNCATE:   {op: "truncate", cost: changes, do: (*Process).truncate},
	unix.SYS_GETCWD:     {do: (*Process).getcwd},
	unix.SYS_CHDIR:      {op: "chdir", cost: looks, do: (*Process).chdir},
	unix.SYS_FCHDIR:     {onFile: (*File).fchdir, onOther: unix.ENOTDIR, onHandle: true},
	unix.SYS_UMASK:      {do: (*Process).setUmask},

	unix.SYS_NEWFSTATAT: {op: "stat", cost: looks, do: (*Process).fstatat},
	unix.SYS_STATX:      {op: "stat", cost: looks, do: (*Process).statx},
	unix.SYS_FSTAT:      {onFile: (*File).fstat, onHandle: true},
	unix.SYS_STATFS:     {op: "statfs", cost: looks, do: (*Process).statfs},
	unix.SYS_FSTATFS:    {onFile: (*File).fstatfs, onOther: unix.EINVAL, onHandle: true},
	unix.SYS_FACCESSAT:  {op: "stat", cost: looks, do: (*Process).faccessat},
	unix.SYS_FACCESSAT2: {op: "stat", cost: looks, do: (*Process).faccessat2},
	unix.SYS_FCHMODAT:   {op: "chmod", cost: changes, do: (*Process).fchmodat},
	unix.SYS_FCHMODAT2:  {op: "chmod", cost: changes, do: (*Process).fchmodat2},
	unix.SYS_FCHMOD:     {op: "chmod", cost: changes, onFile: (*File).fchmod, onOther: unix.EINVAL},
	unix.SYS_FCHOWNAT:   {op: "chown", cost: changes, do: (*Process).fchownat},
	unix.SYS_FCHOWN:     {op: "chown", cost: changes, onFile: (*File).fchown, onOther: unix.EINVAL},
	unix.SYS_UTIMENSAT:  {op: "set the times of", cost: changes, do: (*Process).utimensat},

	unix.SYS_READ:       {op: "read", cost: looks, onFile: (*File).read},
	unix.SYS_READV:      {op: "read", cost: looks, onFile: (*File).readv},
	unix.SYS_PREAD64:    {op: "read", cost: looks, onFile: (*File).pread, onOther: unix.ESPIPE},
	unix.SYS_PREADV:     {op: "read", cost: looks, onFile: (*File).preadv, onOther: unix.ESPIPE},
	unix.SYS_WRITE:      {op: "write", cost: changes, onFile: (*File).write},
	unix.SYS_WRITEV:     {op: "write", cost: changes, onFile: (*File).writev},
	unix.SYS_PWRITE64:   {op: "write", cost: changes, onFile: (*File).pwrite, onOther: unix.ESPIPE},
	unix.SYS_PWRITEV:    {op: "write", cost: changes, onFile: (*File).pwritev, onOther: unix.ESPIPE},
	unix.SYS_LSEEK:      {onFile: (*File).lseek, onOther: unix.ESPIPE},
	unix.SYS_GETDENTS64: {op: "read", cost: looks, onFile: (*File).getdents, onOther: unix.ENOTDIR},
	unix.SYS_FTRUNCATE:  {op: "truncate", cost: changes, onFile: (*File).ftruncate, onOther: unix.EINVAL},
	unix.SYS_FALLOCATE:  {op: "allocate", cost: changes, onFile: (*File).fallocate, onOther: unix.ESPIPE},
	unix.SYS_FSYNC:      {op: "sync", cost: syncs, onFile: sync(simdisk.All), onOther: unix.EINVAL},
	unix.SYS_FDATASYNC:  {op: "sync", cost: syncs, onFile: sync(simdisk.Data), onOther: unix.EINVAL},
	unix.SYS_SYNC:       {cost: syncs, do: (*Process).syncAll},
	unix.SYS_SYNCFS:     {op: "sync", cost: syncs, onFile: (*File).syncfs, onOther: unix.EINVAL},
	unix.SYS_FCNTL:      {onFile: (*File).fcntl, onHandle: true},
	unix.SYS_FLOCK:      {onFile: (*File).flock, onOther: unix.EINVAL},

	unix.SYS_MMAP:     {do: (*Process).mmap, applies: mapsFile},
	unix.SYS_MUNMAP:   {do: (*Process).munmap, applies: (*Process).isMapped},
	unix.SYS_MREMAP:   {do: (*Process).mremap, applies: (*Process).isMapped},
	unix.SYS_MPROTECT: {do: (*Process).mprotect, applies: (*Process).isMapped},
	unix.SYS_MSYNC:    {op: "sync", cost: syncs, do: (*Process).msync, applies: (*Process).isMapped},

	// Advice, and a write-back that promises nothing.
	unix.SYS_FADVISE64:       {onFile: answer(nil), onOther: unix.ESPIPE},
	unix.SYS_READAHEAD:       {onFile: answer(nil), onOther: unix.EINVAL},
	unix.SYS_SYNC_FILE_RANGE: {onFile: answer(nil), onOther: unix.ESPIPE},

	// What a file system may lack. Go copies with read and write instead.
	unix.SYS_IOCTL:           {onFile: answer(unix.ENOTTY)},
	unix.SYS_COPY_FILE_RANGE: {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_SENDFILE:        {do: refuse(unix.EINVAL)},
	unix.SYS_GETXATTR:        {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_LGETXATTR:       {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_FGETXATTR:       {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_SETXATTR:        {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_LSETXATTR:       {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_FSETXATTR:       {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_LISTXATTR:       {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_LLISTXATTR:      {do: refuse(unix.EOPNOTSUPP)},
	unix.SYS_FLISTXATTR:      {do: refuse(unix.EOPNOTSUPP)},
}

func answer(err error) func(*File, Args) (int, error) {
	return func(*File, Args) (int, error) { return 0, err }
}

func refuse(err error) func(*Process, Args) (int, error) {
	return func(*Process, Args) (int, error) { return 0, err }
}

// descriptor takes an argument as the kernel does, as a C int.
func descriptor(argument uintptr) int { return int(int32(argument)) }

// Answers reports whether a call is one for [Process.Call]. Closing and duplicating
// descriptors, and their close-on-exec flag, are not.
func (p *Process) Answers(trap uintptr, a Args) bool {
	c, ok := calls[trap]
	switch {
	case !ok:
		return false
	case c.onFile == nil:
		return c.applies == nil || c.applies(p, a)
	case trap == unix.SYS_FCNTL && (a[1] == unix.F_DUPFD || a[1] == unix.F_DUPFD_CLOEXEC || a[1] == unix.F_GETFD || a[1] == unix.F_SETFD):
		return false
	}
	f, _ := p.guest.File(descriptor(a[0]))
	return f != nil || c.onOther != 0
}

// ErrLocked says that a call must wait for a lock. Make it again once
// [Host.AfterUnlock] has called back.
var ErrLocked = errors.New("the file is locked")

// Call answers a system call. Its error is [ErrLocked] or a [unix.Errno].
func (p *Process) Call(trap uintptr, a Args) (int, error) {
	c := calls[trap]
	p.call = &c
	if c.onFile == nil {
		return c.do(p, a)
	}
	f, err := p.guest.File(descriptor(a[0]))
	switch {
	case err != nil:
		return 0, err
	case f == nil && c.onOther != 0:
		return 0, c.onOther
	case f == nil, f.flags&unix.O_PATH != 0 && !c.onHandle:
		return 0, unix.EBADF
	}
	if err := f.mayFail(); err != nil {
		return 0, err
	}
	return c.onFile(f, a)
}
