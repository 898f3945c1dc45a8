package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// baselinePeer is our side of a row as another commit's own benchmarks do it, with that commit's library.
var baselinePeer = peer{name: "the baseline"}

// useBaseline builds a commit's benchmarks in folder. It keeps the rows that
// those have too, and makes the commit their only peer.
func useBaseline(commit, folder string) error {
	unpack := exec.Command("sh", "-c", `git -C .. archive -o "$1/source.tar" "$2" && tar -xf "$1/source.tar" -C "$1"`, "sh", folder, commit)
	if output, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("-baseline needs commit %s in git's history: %w\n%s", commit, err, output)
	}
	build := exec.Command("go", "-C", filepath.Join(folder, "bench"), "build", "-buildvcs=false", "-o", "bench", ".")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("build commit %s: %w", commit, err)
	}
	listing, err := baselineCommand(folder, "-list").Output()
	if err != nil {
		return fmt.Errorf("list the rows of commit %s: %w", commit, err)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !strings.Contains("\n"+string(listing), "\n"+r.id+" ") })
	for i := range rows {
		r := &rows[i]
		if r.series != "" {
			r.work, r.slices, r.series = r.series+": "+r.work, r.sliceCount(), "" // Only a plain table shows ratios.
		}
		r.peers = []peer{baselinePeer}
	}
	return nil
}

func baselineCommand(folder string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(folder, "bench", "bench"), args...)
	cmd.Dir = filepath.Join(folder, "bench")
	return cmd
}
