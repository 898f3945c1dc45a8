package promise

import (
	"go/ast"
	"go/parser"
	"go/token"
	"testing"
)

// hiddenAssignments returns the initialisers of if and switch statements that do something other than declare.
func hiddenAssignments(name, source string) (found []token.Position) {
	positions := token.NewFileSet()
	ast.Inspect(must(parser.ParseFile(positions, name, source, parser.SkipObjectResolution)), func(n ast.Node) bool {
		var initialiser ast.Stmt
		switch n := n.(type) {
		case *ast.IfStmt:
			initialiser = n.Init
		case *ast.SwitchStmt:
			initialiser = n.Init
		}
		if assignment, ok := initialiser.(*ast.AssignStmt); initialiser != nil && (!ok || assignment.Tok != token.DEFINE) {
			found = append(found, positions.Position(initialiser.Pos()))
		}
		return true
	})
	return found
}

func TestInitialisersOnlyDeclare(t *testing.T) {
	if found := hiddenAssignments("sample", "package p\nfunc f() { if x.err = err; err != nil {}; if y := 1; y > 0 {} }"); len(found) != 1 {
		t.Fatalf("the sample has one, and these were found: %v", found)
	}
	for _, name := range files(t, ".go") {
		for _, at := range hiddenAssignments(name, read(name)) {
			t.Errorf("%s: give this statement a line of its own", at)
		}
	}
}
