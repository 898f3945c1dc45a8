package promise

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func pages(t *testing.T) map[string]page {
	t.Helper()
	all := map[string]page{}
	for _, name := range files(t, ".md") {
		all[name] = parsePage(name, read(name))
	}
	return all
}

func TestRelativeLinksResolve(t *testing.T) {
	all := pages(t)
	for name, p := range all {
		for _, link := range p.links {
			if err := follow(all, name, link.text); err != nil {
				t.Errorf("%s: %s: %v", link.where, link.text, err)
			}
		}
	}
}

func follow(all map[string]page, from, link string) error {
	u, err := url.Parse(link)
	if err != nil || u.IsAbs() {
		return err
	}
	target := from
	if u.Path != "" {
		target = path.Join(path.Dir(from), u.Path)
	}
	if !filepath.IsLocal(target) {
		return errors.New("it leads out of the repository")
	}
	if _, err := os.Stat(filepath.Join(root, target)); err != nil {
		return fmt.Errorf("there is no %s", target)
	}
	if p, ok := all[target]; ok && u.Fragment != "" && !slices.Contains(p.anchors, u.Fragment) {
		return fmt.Errorf("%s has only the anchors %v", target, p.anchors)
	}
	return nil
}

func TestBrokenLinksAreFound(t *testing.T) {
	all := pages(t)
	for link, sound := range map[string]bool{
		"../LICENSE": true, "#method": true, "https://example.org/a": true,
		"LICENSE": false, "#no-such-heading": false, "../..": false,
	} {
		if err := follow(all, "docs/performance.md", link); (err == nil) != sound {
			t.Errorf("%s: %v", link, err)
		}
	}
}

// A Go block is a whole file that compiles against the public packages, or else
// a run of lines from a file of the repository, which is compiled with it.
func TestGoBlocksCompile(t *testing.T) {
	var blocks []passage
	for _, p := range pages(t) {
		blocks = append(blocks, p.goBlocks...)
	}
	for _, err := range checkBlocks(t, blocks) {
		t.Error(err)
	}
}

func TestFaultyGoBlocksAreFound(t *testing.T) {
	faulty := []passage{
		{"misnamed", "package main\nimport \"" + module + "\"\nfunc main() { axle.Old() }\n"},
		{"internal", "package p\nimport _ \"" + module + "/internal/core\"\n"},
		{"headless", "package main\n"},
		{"made up", "l.Defer(\nwhatever)\n"},
		{"empty", ""},
	}
	sound := []passage{
		{"whole", "// A comment.\npackage main\nimport \"" + module + "\"\nfunc main() { axle.New(axle.Options{}) }\n"},
		{"excerpt", "for _, err := range checkBlocks(t, blocks) {\n    t.Error(err)\n"},
	}
	found := checkBlocks(t, slices.Concat(faulty, sound))
	for _, block := range faulty {
		if !slices.ContainsFunc(found, func(err error) bool { return strings.HasPrefix(err.Error(), block.where) }) {
			t.Errorf("the %s block passed", block.where)
		}
	}
	if len(found) != len(faulty) {
		t.Errorf("found %v", found)
	}
}

func checkBlocks(t *testing.T, blocks []passage) (faults []error) {
	t.Helper()
	sources := compiledSources(t)
	positions := token.NewFileSet()
	programs := map[string]*ast.File{}
	imports := []string{module}
	for _, block := range blocks {
		if _, err := parser.ParseFile(positions, "", block.text, parser.PackageClauseOnly); err != nil {
			if err := findExcerpt(sources, block.text); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", block.where, err))
			}
		} else if file, err := parser.ParseFile(positions, "block", block.text, 0); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", block.where, err))
		} else {
			programs[block.where] = file
			for _, spec := range file.Imports {
				imports = append(imports, must(strconv.Unquote(spec.Path.Value)))
			}
		}
	}
	config := types.Config{Importer: compiled(t, slices.DeleteFunc(imports, isInternal))}
	for where, file := range programs {
		p, err := config.Check("block", positions, []*ast.File{file}, nil)
		if err == nil && p.Name() == "main" && p.Scope().Lookup("main") == nil {
			err = errors.New("package main has no function main")
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", where, err))
		}
	}
	return faults
}

// compiledSources returns the Go files, without their indentation.
func compiledSources(t *testing.T) []string {
	t.Helper()
	var sources []string
	for _, name := range files(t, ".go") {
		if text := unindent(read(name)); !strings.Contains(text, "\n//go:build ignore\n") {
			sources = append(sources, text)
		}
	}
	return sources
}

// unindent trims each line, and puts a line end before the first too.
func unindent(text string) string {
	var b strings.Builder
	b.WriteByte('\n')
	for line := range strings.Lines(strings.TrimSpace(text)) {
		b.WriteString(strings.TrimSpace(line) + "\n")
	}
	return b.String()
}

// findExcerpt names the first line at which excerpt parts from every source.
func findExcerpt(sources []string, excerpt string) error {
	if strings.TrimSpace(excerpt) == "" {
		return errors.New("the block is empty")
	}
	run := "\n"
	sources = slices.Clone(sources)
	for line := range strings.Lines(unindent(excerpt)[1:]) {
		run += line
		sources = slices.DeleteFunc(sources, func(source string) bool { return !strings.Contains(source, run) })
		if len(sources) == 0 {
			return fmt.Errorf("the block is not a whole file, and no Go file has its lines as far as %q", line)
		}
	}
	return nil
}
