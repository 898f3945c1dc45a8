package fsm_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBuiltInClassesUseOnlyTheKernelsPublicAPI(t *testing.T) {
	builtIn := []string{"builtin.go", "timer.go", "task.go", "counter.go", "link.go", "frame.go"}
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range must(filepath.Glob("*.go")) {
		if !strings.HasSuffix(name, "_test.go") {
			files = append(files, must(parser.ParseFile(fset, name, nil, 0)))
		}
	}
	// With no importer, other packages' names fail to resolve. This package's own still do.
	info := &types.Info{Uses: make(map[*ast.Ident]types.Object)}
	pkg, _ := (&types.Config{Error: func(error) {}}).Check("fsm", fset, files, info)

	public := 0
	for use, declared := range info.Uses {
		at := fset.Position(use.Pos())
		if declared.Pkg() != pkg || !slices.Contains(builtIn, at.Filename) ||
			slices.Contains(builtIn, fset.Position(declared.Pos()).Filename) {
			continue
		}
		public++
		if !declared.Exported() {
			t.Errorf("%v uses %s, which users cannot", at, use.Name)
		}
	}
	if public < 100 {
		t.Errorf("only %d uses of the kernel were resolved, so the test shows little", public)
	}
}
