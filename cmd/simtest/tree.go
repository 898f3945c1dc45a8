package main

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
)

// knownRelease is the one whose runtime the edits were written and tested for.
const knownRelease = "go1.26"

// tree is the Go installation that builds the user's module.
type tree struct{ root, version string }

func findTree(chdir []string) (tree, error) {
	cmd := exec.Command("go", slices.Concat([]string{"env"}, chdir, []string{"-json", "GOROOT", "GOVERSION", "GOMODCACHE"})...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return tree{}, fmt.Errorf("asking the go command for its tree: %w", err)
	}
	var env struct{ GOROOT, GOVERSION, GOMODCACHE string }
	if err := json.Unmarshal(out, &env); err != nil {
		return tree{}, fmt.Errorf("reading the output of go env: %w", err)
	}
	if err := checkRelease(env.GOVERSION); err != nil {
		return tree{}, err
	}
	t := tree{env.GOROOT, env.GOVERSION}
	if below, err := filepath.Rel(env.GOMODCACHE, t.root); err != nil || !filepath.IsLocal(below) {
		return t, nil
	}
	if t.root, err = linkTo(t.root); err != nil {
		return tree{}, fmt.Errorf("the toolchain is in the module cache, where go allows no overlay, and a link to it failed: %w", err)
	}
	return t, nil
}

func checkRelease(name string) error {
	var release string
	_, _ = fmt.Sscan(name, &release) // Experiments follow it. An empty name is refused below.
	if version.Lang(release) != knownRelease {
		return fmt.Errorf("this simtest knows the runtime of %s, and the toolchain is %q; "+
			"update axle, or set GOTOOLCHAIN to a release of %[1]s", knownRelease, name)
	}
	return nil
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

// command runs this tree's go, and no other.
func (t tree) command(args []string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(t.root, "bin", "go"), args...)
	cmd.Env = append(os.Environ(), "GOROOT="+t.root, "GOTOOLCHAIN=local")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}
