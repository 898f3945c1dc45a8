package gotree

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Tree is the Go installation that builds the user's module.
type Tree struct{ Root, Version string }

// Find asks the go command for its tree. The flags, such as -C, follow "go env".
func Find(flags ...string) (Tree, error) {
	cmd := exec.Command("go", slices.Concat([]string{"env"}, flags, []string{"-json", "GOROOT", "GOVERSION", "GOMODCACHE"})...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return Tree{}, fmt.Errorf("asking the go command for its tree: %w\n%s", err, &complaint)
	}
	var env struct{ GOROOT, GOVERSION, GOMODCACHE string }
	if err := json.Unmarshal(out, &env); err != nil {
		return Tree{}, fmt.Errorf("reading the output of go env: %w", err)
	}
	t := Tree{env.GOROOT, env.GOVERSION}
	if below, err := filepath.Rel(env.GOMODCACHE, t.Root); err != nil || !filepath.IsLocal(below) {
		return t, nil
	}
	t.Root, err = linkTo(t.Root)
	if err != nil {
		return Tree{}, fmt.Errorf("the toolchain is in the module cache, where go allows no overlay, and a link to it failed: %w", err)
	}
	return t, nil
}

// Release returns the tree's release, such as "go1.26", or "" if it has none.
func (t Tree) Release() string {
	name, _, _ := strings.Cut(t.Version, " ") // Experiments follow it.
	return version.Lang(name)
}

// linkTo returns another path to a folder. It is the same each time, so that
// the build cache keeps what was built through it.
func linkTo(root string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(root))
	link := filepath.Join(cache, "axle-simtest", fmt.Sprintf("%x", sum[:8]))
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return "", err
	}
	if err := os.Symlink(root, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return link, nil
}

// Command runs this tree's go, and no other.
func (t Tree) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(t.Root, "bin", "go"), args...)
	cmd.Env = append(os.Environ(), "GOROOT="+t.Root, "GOTOOLCHAIN=local")
	return cmd
}
