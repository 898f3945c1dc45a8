package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/internal/sim/gotree"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(text), 0o644))
}

func ownTree(t *testing.T) gotree.Tree {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("the go command is not on PATH")
	}
	own, err := gotree.Find()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	return must(own, err)
}

func TestOwnOverlayIsRefused(t *testing.T) {
	if err := run([]string{"-overlay=mine.json", "."}); err == nil || !strings.Contains(err.Error(), "-overlay") {
		t.Error(err)
	}
}

// outside makes a user's module, and returns a function that runs simtest there.
func outside(t *testing.T) func(args ...string) string {
	if os.Getenv("CI") != "true" {
		t.Skip("it rebuilds the standard library; set CI=true")
	}
	const axle = "github.com/axle/axle"
	folder, root := t.TempDir(), must(filepath.Abs("../.."))
	read := func(path string) string { return string(must(os.ReadFile(path))) }
	needs := regexp.MustCompile(`golang.org/x/sys \S+`).FindString(read("../../go.mod"))
	write(filepath.Join(folder, "go.mod"), fmt.Sprintf("module example.com/outside\ngo 1.26.0\nrequire %s v0.0.0\nrequire %s\nreplace %[1]s => %[3]q\n", axle, needs, root))
	write(filepath.Join(folder, "go.sum"), read("../../go.sum"))
	write(filepath.Join(folder, "outside_test.go"), read("testdata/outside_test.go"))
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOWORK", "off")
	return func(args ...string) string {
		cmd := exec.Command("go", slices.Concat([]string{"run", axle + "/cmd/simtest", "-vet=off", "-count=1", "-v"}, args)...)
		cmd.Dir = folder
		out, _ := cmd.CombinedOutput() // The caller reads the verdict there.
		return string(out)
	}
}

var saw = regexp.MustCompile(`saw \d+ true`)

func TestGoroutinesOfAnOutsideModuleReplay(t *testing.T) {
	root, began := ownTree(t).Root, time.Now()
	simtest := outside(t)
	out := simtest("-run", "Chance")
	sweep := saw.FindAllString(out, -1)
	if len(sweep) != 3 || sweep[0] == sweep[1] {
		t.Fatal(out)
	}
	t.Setenv("AXLE_SEED", "3")
	if out := simtest("-run", "Chance"); saw.FindString(out) != sweep[2] {
		t.Errorf("the sweep %s, but alone:\n%s", sweep[2], out)
	}
	t.Setenv("AXLE_SEED", "")

	out = simtest("-run", "LostUpdate|Spin|Parallel") + simtest("-run", "Panic")
	for _, want := range []string{"an update was lost", "PASS: TestSpin", "cannot be parallel", "in a library", "AXLE_SEED=7 go run "} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
	must(0, filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && must(entry.Info()).ModTime().After(began) {
			t.Errorf("%s was written", path)
		}
		return err
	}))
}

func TestToolchainInTheModuleCache(t *testing.T) {
	own := ownTree(t)
	simtest := outside(t)
	ask := func(name string) string {
		return strings.TrimSpace(string(must(exec.Command("go", "env", name).Output())))
	}
	// The new cache has the toolchain where go would download it, and takes modules from the old one.
	cache := t.TempDir()
	toolchain := filepath.Join(cache, "golang.org", "toolchain@v0.0.1-"+own.Version)
	must(0, os.MkdirAll(filepath.Dir(toolchain), 0o755))
	must(0, os.Symlink(own.Root, toolchain))
	t.Setenv("GOPROXY", "file://"+filepath.Join(ask("GOMODCACHE"), "cache", "download"))
	t.Setenv("GOFLAGS", ask("GOFLAGS")+" -modcacherw")
	t.Setenv("GOCACHE", ask("GOCACHE"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("GOMODCACHE", cache)
	t.Setenv("GOROOT", toolchain)
	if out := simtest("-run", "Chance"); !saw.MatchString(out) {
		t.Error(out)
	}
}
