package gotree

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyKnownReleasesAreTaken(t *testing.T) {
	o := Overlay{Releases: []string{"go1.26"}}
	for name, known := range map[string]bool{
		"go1.26.0": true, "go1.26.8 X:jsonv2": true, "go1.26.8-X:jsonv2": true,
		"go1.27.0": false, "go1.27rc1": false, "go1.25.3": false, "devel go1.27-abc": false, "": false,
	} {
		if _, err := o.apply(Tree{Version: name}); (err == nil) != known || err != nil && !strings.Contains(err.Error(), fmt.Sprintf("%q", name)) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestEditMustFindItsPlaceOnceAndMoveNoLine(t *testing.T) {
	tree := Tree{Root: t.TempDir(), Version: "go1.26.0"}
	if err := os.Mkdir(filepath.Join(tree.Root, "src"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(tree.Root, "src", "a.go"), []byte("one two two"), 0o644); err != nil {
		t.Fatal(err)
	}
	for want, e := range map[string]Edit{
		"2 times":     Replace("a.go", "two", ""),
		"0 times":     Replace("a.go", "three", ""),
		"move lines":  After("a.go", "one", "\n"),
		"one! two":    After("a.go", "one", "!").Only("go1.26"),
		"map[] <nil>": Replace("a.go", "three", "").Only("go1.27"),
	} {
		if got := fmt.Sprint(Overlay{Releases: []string{"go1.26"}, Edits: []Edit{e}}.apply(tree)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
