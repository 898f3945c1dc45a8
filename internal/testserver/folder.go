package testserver

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
)

// An account is the user that a server runs as.
type account struct {
	name, group string
	uid, gid    int
}

// serverAccount returns the current user, or nobody in place of root.
func serverAccount(t T) *account {
	t.Helper()
	u, err := user.Current()
	if !unprivileged(os.Geteuid()) {
		u, err = user.Lookup("nobody")
	}
	check(t, err)
	g, err := user.LookupGroupId(u.Gid)
	check(t, err)
	// Windows has no numeric ids, and nothing there uses them.
	uid, _ := strconv.Atoi(u.Uid)
	gid, _ := strconv.Atoi(u.Gid)
	return &account{name: u.Username, group: g.Name, uid: uid, gid: gid}
}

// A folder is a temporary one that is removed when its test ends.
type folder struct {
	t   T
	dir string
}

func newFolder(t T) folder {
	t.Helper()
	dir, err := os.MkdirTemp(tempRoot, "axle-test-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return folder{t, dir}
}

func (f folder) path(name string) string {
	return filepath.Join(f.dir, filepath.FromSlash(name))
}

func (f folder) mkdir(name string) string {
	f.t.Helper()
	check(f.t, os.MkdirAll(f.path(name), 0o755))
	return f.path(name)
}

func (f folder) write(name string, data []byte) string {
	f.t.Helper()
	check(f.t, os.WriteFile(f.path(name), data, 0o644))
	return f.path(name)
}

// giveTo makes user the owner of all that the folder holds.
func (f folder) giveTo(user *account) {
	f.t.Helper()
	if unprivileged(os.Geteuid()) {
		return
	}
	check(f.t, filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, user.uid, user.gid)
	}))
}
