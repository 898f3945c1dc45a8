//go:build linux && (amd64 || arm64)

package filecalls

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/simdisk"
)

type args = [6]uintptr

// call is how one system call is answered. It has either do or onFile.
type call struct {
	diskWork diskWork

	do     func(*process, args) (int, error)
	onFile func(*file, args) (int, error) // whose descriptor is the first argument
	// onOther is the error for another kind of descriptor, if that has no handler; by default EINVAL.
	onOther unix.Errno
	// onHandle says that a file opened with O_PATH will do.
	onHandle bool
	// offset, unless 0, is the argument that Linux checks for a negative value before the descriptor.
	offset int
}

// calls lacks read, write and fcntl, which reach a file through its methods.
var calls = map[uintptr]call{
	unix.SYS_OPENAT:     {diskWork: looks("open"), do: (*process).openat},
	unix.SYS_MKDIRAT:    {diskWork: changes("mkdir"), do: (*process).mkdirat},
	unix.SYS_UNLINKAT:   {diskWork: changes("remove"), do: (*process).unlinkat},
	unix.SYS_RENAMEAT:   {diskWork: changes("rename"), do: (*process).renameat},
	unix.SYS_RENAMEAT2:  {diskWork: changes("rename"), do: (*process).renameat2},
	unix.SYS_LINKAT:     {diskWork: changes("link"), do: (*process).linkat},
	unix.SYS_SYMLINKAT:  {diskWork: changes("symlink"), do: (*process).symlinkat},
	unix.SYS_READLINKAT: {diskWork: looks("readlink"), do: (*process).readlinkat},
	unix.SYS_TRUNCATE:   {diskWork: changes("truncate"), do: (*process).truncate},
	unix.SYS_GETCWD:     {do: (*process).getcwd},
	unix.SYS_CHDIR:      {diskWork: looks("chdir"), do: (*process).chdir},
	unix.SYS_FCHDIR:     {onFile: (*file).fchdir, onOther: unix.ENOTDIR, onHandle: true},
	unix.SYS_UMASK:      {do: (*process).setUmask},

	unix.SYS_NEWFSTATAT: {diskWork: looks("stat"), do: (*process).fstatat},
	unix.SYS_STATX:      {diskWork: looks("stat"), do: (*process).statx},
	unix.SYS_FSTAT:      {onFile: (*file).fstat, onHandle: true},
	unix.SYS_STATFS:     {diskWork: looks("statfs"), do: (*process).statfs},
	unix.SYS_FSTATFS:    {onFile: (*file).fstatfs, onHandle: true},
	unix.SYS_FACCESSAT:  {diskWork: looks("stat"), do: (*process).faccessat},
	unix.SYS_FACCESSAT2: {diskWork: looks("stat"), do: (*process).faccessat2},
	unix.SYS_FCHMODAT:   {diskWork: changes("chmod"), do: (*process).fchmodat},
	unix.SYS_FCHMODAT2:  {diskWork: changes("chmod"), do: (*process).fchmodat2},
	unix.SYS_FCHMOD:     {diskWork: changes("chmod"), onFile: (*file).fchmod},
	unix.SYS_FCHOWNAT:   {diskWork: changes("chown"), do: (*process).fchownat},
	unix.SYS_FCHOWN:     {diskWork: changes("chown"), onFile: (*file).fchown},
	unix.SYS_UTIMENSAT:  {diskWork: changes("set the times of"), do: (*process).utimensat},

	unix.SYS_PREAD64:    {diskWork: looks("read"), onFile: withBuffer((*file).readAt), onOther: unix.ESPIPE, offset: 3},
	unix.SYS_PREADV:     {diskWork: looks("read"), onFile: withVector((*file).readAt), onOther: unix.ESPIPE, offset: 3},
	unix.SYS_PWRITE64:   {diskWork: changes("write"), onFile: withBuffer((*file).writeAt), onOther: unix.ESPIPE, offset: 3},
	unix.SYS_PWRITEV:    {diskWork: changes("write"), onFile: withVector((*file).writeAt), onOther: unix.ESPIPE, offset: 3},
	unix.SYS_LSEEK:      {onFile: (*file).lseek, onOther: unix.ESPIPE},
	unix.SYS_GETDENTS64: {diskWork: looks("read"), onFile: (*file).getdents, onOther: unix.ENOTDIR},
	unix.SYS_FTRUNCATE:  {diskWork: changes("truncate"), onFile: (*file).ftruncate, offset: 1},
	unix.SYS_FALLOCATE:  {diskWork: changes("allocate"), onFile: (*file).fallocate, onOther: unix.ESPIPE},
	unix.SYS_FSYNC:      {diskWork: syncs("sync"), onFile: sync(simdisk.All)},
	unix.SYS_FDATASYNC:  {diskWork: syncs("sync"), onFile: sync(simdisk.Data)},
	unix.SYS_SYNC:       {diskWork: syncs("sync"), do: (*process).syncAll},
	unix.SYS_SYNCFS:     {diskWork: syncs("sync"), onFile: (*file).syncfs},
	unix.SYS_FLOCK:      {onFile: (*file).flock},

	unix.SYS_MMAP:     {do: (*process).mmap},
	unix.SYS_MUNMAP:   {do: (*process).munmap},
	unix.SYS_MREMAP:   {do: (*process).mremap},
	unix.SYS_MPROTECT: {do: (*process).mprotect},
	unix.SYS_MSYNC:    {diskWork: syncs("sync"), do: (*process).msync},
	unix.SYS_MADVISE:  {do: (*process).madvise},

	// Advice, and a write-back that promises nothing.
	unix.SYS_MLOCK:           {do: always(nil)},
	unix.SYS_MUNLOCK:         {do: always(nil)},
	unix.SYS_MLOCKALL:        {do: always(nil)},
	unix.SYS_MUNLOCKALL:      {do: always(nil)},
	unix.SYS_FADVISE64:       {onFile: alwaysOnFile(nil), onOther: unix.ESPIPE},
	unix.SYS_READAHEAD:       {onFile: alwaysOnFile(nil)},
	unix.SYS_SYNC_FILE_RANGE: {onFile: alwaysOnFile(nil), onOther: unix.ESPIPE},

	// What a file system may lack. Go copies with read and write instead.
	unix.SYS_COPY_FILE_RANGE: {do: always(unix.EOPNOTSUPP)},
	unix.SYS_SENDFILE:        {do: always(unix.EINVAL)},
	unix.SYS_GETXATTR:        {do: always(unix.EOPNOTSUPP)},
	unix.SYS_LGETXATTR:       {do: always(unix.EOPNOTSUPP)},
	unix.SYS_FGETXATTR:       {do: always(unix.EOPNOTSUPP)},
	unix.SYS_SETXATTR:        {do: always(unix.EOPNOTSUPP)},
	unix.SYS_LSETXATTR:       {do: always(unix.EOPNOTSUPP)},
	unix.SYS_FSETXATTR:       {do: always(unix.EOPNOTSUPP)},
	unix.SYS_LISTXATTR:       {do: always(unix.EOPNOTSUPP)},
	unix.SYS_LLISTXATTR:      {do: always(unix.EOPNOTSUPP)},
	unix.SYS_FLISTXATTR:      {do: always(unix.EOPNOTSUPP)},
}

func alwaysOnFile(err error) func(*file, args) (int, error) {
	return func(*file, args) (int, error) { return 0, err }
}

func always(err error) func(*process, args) (int, error) {
	return func(*process, args) (int, error) { return 0, err }
}

func (p *process) handler(spec call, other bridge.Handler) bridge.Handler {
	if spec.onFile == nil {
		return func(c *bridge.Call) (int, error) {
			if err := p.begin(c, spec.diskWork); err != nil {
				return 0, err
			}
			return spec.do(p, c.Args)
		}
	}
	return func(c *bridge.Call) (int, error) {
		f, err := p.fileOf(c.Args[0])
		switch {
		case spec.offset != 0 && int64(c.Args[spec.offset]) < 0:
			return 0, unix.EINVAL
		case err != nil:
			return 0, err
		case f == nil && other != nil:
			return other(c)
		case f == nil:
			return 0, cmp.Or(spec.onOther, unix.EINVAL)
		case f.isHandle() && !spec.onHandle:
			return 0, unix.EBADF
		}
		if err := f.begin(c, spec.diskWork); err != nil {
			return 0, err
		}
		n, err := spec.onFile(f, c.Args)
		return n, p.host.waitIfLocked(c, err)
	}
}
