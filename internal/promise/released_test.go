package promise

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// testdata holds api.txt as each release had it. Those files are never rewritten,
// so -update cannot hide a removal.
func TestEveryReleasedLineIsStillExported(t *testing.T) {
	releases := must(filepath.Glob("testdata/api-*.txt"))
	if len(releases) == 0 {
		t.Fatal("testdata lists no release")
	}
	exported := exportedAPI(t)
	for _, name := range releases {
		for line := range strings.SplitSeq(strings.TrimSpace(read(filepath.Join("internal/promise", name))), "\n") {
			if !slices.Contains(exported, line) {
				t.Errorf("%s has this line, which has gone or changed:\n\t%s", name, line)
			}
		}
	}
}
