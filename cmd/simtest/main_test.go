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

// outside makes a user's workspace, and returns a function that runs simtest there.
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
	for _, name := range []string{"outside_test.go", "silence_test.go", "neighbour/neighbour.go"} {
		write(filepath.Join(folder, name), read("testdata/"+name))
	}
	write(filepath.Join(folder, "neighbour/go.mod"), "module example.com/neighbour\ngo 1.26.0\n")
	write(filepath.Join(folder, "go.work"), "go 1.26.0\nuse .\nuse ./neighbour\n")
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOWORK", "")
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
	says(t, out, "an update was lost", "the neighbour lost an update", "PASS: TestSpin", "cannot be parallel", "in a library", "AXLE_SEED=7 go run ")
	must(0, filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && must(entry.Info()).ModTime().After(began) {
			t.Errorf("%s was written", path)
		}
		return err
	}))
}

func says(t *testing.T, out string, patterns ...string) {
	t.Helper()
	missing := slices.DeleteFunc(patterns, func(p string) bool { return regexp.MustCompile(p).MatchString(out) })
	if len(missing) > 0 {
		t.Errorf("no %q in:\n%s", missing, out)
	}
}

func TestNothingPassesInSilence(t *testing.T) {
	ownTree(t)
	simtest := outside(t)
	t.Setenv("AXLE_VERIFY", "1")
	says(t, simtest("-run", "TestReplay"), "PASS: TestReplayOfChance", "PASS: TestReplayOfManyChildrenAndClients", "PASS: TestReplayKeepsTheRulesOfMaps")
	t.Setenv("AXLE_VERIFY", "")
	says(t, simtest("-run", "TestEscape|TestExit"),
		"asked for a socket of package net for tcp", `asked for os.OpenFile of \S+new`, `asked for os.File.Write of \S+opened`,
		`asked for signal.Notify.*\n.*World.Exec`, "seed 5 failed", "files: 1 bytes: 0", "PASS: TestEscape/read", "PASS: TestEscape/allowed",
		`the disk is gone(?s:.*)called os.Exit\(1\)(?s:.*)World.Exec(?s:.*)log.Fatal(?s:.*)AXLE_SEED=8 `)
	out := simtest("-run", "TestStuck")
	says(t, out, "does real I/O", "AXLE_SEED=9 ", "world is stuck")
	if strings.Contains(out, "spins") {
		t.Errorf("a spin is blamed:\n%s", out)
	}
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
