package main

import (
	"os"
	"os/exec"
	"path/filepath"
)

// release is the commit that the rows at scale, and all rows with -release, are compared with.
const release = "39fef00"

// buildRelease returns the command of that release: the one that
// AXLE_BENCH_RELEASE names, or else one built from this checkout's history.
func buildRelease(b *bench) string {
	if path := os.Getenv("AXLE_BENCH_RELEASE"); path != "" {
		return path
	}
	path, err := filepath.Abs("../dist/bench/axle-" + release)
	b.check(err)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	source := scratchFolder(b)
	archive := filepath.Join(source, "source.tar")
	if exec.Command("git", "-C", "..", "archive", "-o", archive, release).Run() != nil {
		b.Skipf("git has no commit %s here, and AXLE_BENCH_RELEASE names no binary of it", release)
	}
	for _, step := range [][]string{{"tar", "-xf", archive}, {"go", "build", "-o", path, "./cmd/axle"}} {
		cmd := exec.Command(step[0], step[1:]...)
		cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("build release %s: %v\n%s", release, err, out)
		}
	}
	return path
}
