package promise

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite "+apiFile+" from the code")

const (
	apiFile       = "api.txt"
	updateCommand = "go test ./internal/promise -run API -update"
	apiHeader     = "# The library's exported API. A line that has been released stays for good.\n" +
		"# After adding to the API, run: " + updateCommand + "\n"
)

func exportedAPI(t *testing.T) []string {
	t.Helper()
	paths := library(t)
	packages := compiled(t, paths)
	var exported []string
	for _, path := range paths {
		pkg, err := packages.Import(path)
		if err != nil {
			t.Fatalf("%s does not compile: %v", path, err)
		}
		exported = append(exported, list(pkg)...)
	}
	return exported
}

func TestAPIIsAsListed(t *testing.T) {
	exported := exportedAPI(t)
	if *update {
		text := apiHeader + strings.Join(exported, "\n") + "\n"
		if err := os.WriteFile(filepath.Join(root, apiFile), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}

	listed := strings.Split(strings.TrimSpace(strings.TrimPrefix(read(apiFile), apiHeader)), "\n")
	for _, line := range listed {
		if !slices.Contains(exported, line) {
			t.Errorf("removed or changed, which breaks users' code:\n\t%s", line)
		}
	}
	for _, line := range exported {
		if isInternal(line) {
			t.Errorf("users cannot name this internal type:\n\t%s", line)
		} else if !slices.Contains(listed, line) {
			t.Errorf("not in %s; if it is worth keeping for good, run %q:\n\t%s", apiFile, updateCommand, line)
		}
	}
}
