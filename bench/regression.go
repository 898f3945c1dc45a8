package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// releasePeer is our side of a row as the release's own benchmarks do it, with the
// release's library. Its target allows 5% for noise.
var releasePeer = peer{name: "release " + release, target: 0.95}

// againstRelease builds the release's benchmarks in folder. It keeps the rows that
// those have too, and makes the release their only peer.
func againstRelease(folder string) error {
	unpack := exec.Command("sh", "-c", `git -C .. archive -o "$1/source.tar" "$2" && tar -xf "$1/source.tar" -C "$1"`, "sh", folder, release)
	if output, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("-release needs commit %s in git's history: %w\n%s", release, err, output)
	}
	build := exec.Command("go", "-C", filepath.Join(folder, "bench"), "build", "-buildvcs=false", "-o", "bench", ".")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("build release %s: %w", release, err)
	}
	listing, err := releaseCommand(folder, "-list").Output()
	if err != nil {
		return fmt.Errorf("list the rows of release %s: %w", release, err)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !strings.Contains("\n"+string(listing), "\n"+r.id+" ") })
	for i := range rows {
		r := &rows[i]
		if r.series != "" {
			r.work, r.slices, r.series = r.series+": "+r.work, r.sliceCount(), "" // Only a plain table shows ratios.
		}
		r.peers, r.limit = []peer{releasePeer}, 0
	}
	return nil
}

func releaseCommand(folder string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(folder, "bench", "bench"), args...)
	cmd.Dir = filepath.Join(folder, "bench")
	return cmd
}
