package fsm_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/axle/axle/fsm"
)

var update = flag.Bool("update", false, "rewrite the diagrams of docs/library/objects.md")

func TestManualShowsTheDiagramsThatTheClassesDraw(t *testing.T) {
	const path = "../docs/library/objects.md"
	page := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
	for class, draw := range fsm.Diagrams {
		opening := "<!-- drawn by " + class + " -->\n```mermaid\n"
		before, rest, found := strings.Cut(page, opening)
		shown, after, closed := strings.Cut(rest, "```")
		if !found || !closed {
			t.Fatalf("%s has no diagram of %s", path, class)
		}
		drawn := must(draw())
		page = before + opening + drawn + "```" + after
		if shown != drawn && !*update {
			t.Errorf("the diagram of %s is out of date; run go test ./fsm -run Manual -update", class)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
