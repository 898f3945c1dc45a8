package gotree

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Overlay is a set of changes to the standard library. Paths are below src.
type Overlay struct {
	Releases []string // those that it was written and tested for, such as "go1.26"
	Edits    []Edit
	Files    map[string]string // whole files to add or replace, by path
}

// An Edit replaces text that must stand exactly once in a file. It moves no code
// to another line, so that stack traces still match the tree.
type Edit struct {
	file, old, new string
	rewrite        func(text string) string // if set, it is called instead
	release        string                   // "" for all
}

// Replace puts text in the place of old.
func Replace(file, old, text string) Edit { return Edit{file: file, old: old, new: text} }

// After adds text after old.
func After(file, old, text string) Edit { return Replace(file, old, old+text) }

// Before adds text before old.
func Before(file, old, text string) Edit { return Replace(file, old, text+old) }

// Rewrite changes a file in many places. It is an error if it changes nothing.
func Rewrite(file string, rewrite func(text string) string) Edit {
	return Edit{file: file, rewrite: rewrite}
}

// Only limits the edit to one release, such as "go1.27".
func (e Edit) Only(release string) Edit {
	e.release = release
	return e
}

// Write puts the changed files into a folder, and returns the path of the list
// that go's flag -overlay takes.
func (o Overlay) Write(t Tree, folder string) (string, error) {
	texts, err := o.apply(t)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for name, text := range texts {
		copied := filepath.Join(folder, strings.ReplaceAll(name, "/", "_"))
		if err := os.WriteFile(copied, []byte(text), 0o600); err != nil {
			return "", err
		}
		replace[filepath.Join(t.Root, "src", name)] = copied
	}
	list, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, os.WriteFile(path, list, 0o600)
}

// apply returns the new text of each file that the overlay changes or adds.
func (o Overlay) apply(t Tree) (map[string]string, error) {
	if !slices.Contains(o.Releases, t.Release()) {
		return nil, fmt.Errorf("this axle knows the runtime of %s, and the toolchain is %q; "+
			"update axle, or set GOTOOLCHAIN to a release that it knows", strings.Join(o.Releases, " and "), t.Version)
	}
	texts := map[string]string{}
	for _, e := range o.Edits {
		if e.release != "" && e.release != t.Release() {
			continue
		}
		if err := e.apply(t, texts); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Version, err)
		}
	}
	maps.Copy(texts, o.Files)
	return texts, nil
}

func (e Edit) apply(t Tree, texts map[string]string) error {
	if strings.Count(e.old, "\n") != strings.Count(e.new, "\n") {
		return fmt.Errorf("the edit of %q in src/%s would move lines", e.old, e.file)
	}
	if _, ok := texts[e.file]; !ok {
		original, err := os.ReadFile(filepath.Join(t.Root, "src", e.file))
		if err != nil {
			return err
		}
		texts[e.file] = string(original)
	}
	if e.rewrite != nil {
		before := texts[e.file]
		texts[e.file] = e.rewrite(before)
		if texts[e.file] == before {
			return fmt.Errorf("src/%s has nothing to rewrite, so this is not a Go tree that axle knows", e.file)
		}
		return nil
	}
	if n := strings.Count(texts[e.file], e.old); n != 1 {
		return fmt.Errorf("src/%s has %q %d times, not once, so this is not a Go tree that axle knows", e.file, e.old, n)
	}
	texts[e.file] = strings.Replace(texts[e.file], e.old, e.new, 1)
	return nil
}
