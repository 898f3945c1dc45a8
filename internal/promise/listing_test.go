package promise

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

// A listing is a package's API, a line for each thing that code could rely on.
// The names of parameters are not among those.
type listing struct {
	pkg   *types.Package
	lines []string
}

func list(pkg *types.Package) []string {
	l := listing{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, l.spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, l.spell(object.Type()))
		case *types.Func:
			l.add("func %s%s", name, l.signature(object.Signature()))
		case *types.TypeName:
			l.addType(name, object.Type())
		}
	}
	return l.lines
}

func (l *listing) add(format string, args ...any) {
	l.lines = append(l.lines, l.pkg.Name()+": "+fmt.Sprintf(format, args...))
}

// addType lists an alias of an internal type as if it were declared here.
func (l *listing) addType(name string, t types.Type) {
	named, ok := types.Unalias(t).(*types.Named)
	if named != t && (!ok || named.Obj().Pkg() == nil || !isInternal(named.Obj().Pkg().Path())) {
		l.add("type %s = %s", name, l.spell(types.Unalias(t)))
		return
	}
	head := name + l.typeParameters(named.TypeParams())
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.add("type %s struct", head)
		if types.Comparable(t) {
			l.add("type %s is comparable", name)
		}
		l.addFields(name, under)
	case *types.Interface:
		l.add("type %s interface of %d methods", head, under.NumMethods())
	default:
		l.add("type %s %s", head, l.spell(under))
	}
	l.addMethods(name, t)
}

func (l *listing) addFields(owner string, s *types.Struct) {
	for field := range s.Fields() {
		switch {
		case field.Exported() && field.Embedded():
			l.add("field %s embeds %s", owner, l.spell(field.Type()))
		case field.Exported():
			l.add("field %s.%s %s", owner, field.Name(), l.spell(field.Type()))
		case field.Embedded():
			inner := field.Type()
			if pointer, ok := inner.(*types.Pointer); ok {
				inner = pointer.Elem()
			}
			if promoted, ok := inner.Underlying().(*types.Struct); ok {
				l.addFields(owner, promoted)
			}
		}
	}
}

func (l *listing) addMethods(owner string, t types.Type) {
	onValue := types.NewMethodSet(t)
	all := onValue
	if !types.IsInterface(t) {
		all = types.NewMethodSet(types.NewPointer(t))
	}
	for selection := range all.Methods() {
		method, receiver := selection.Obj(), owner
		if onValue.Lookup(method.Pkg(), method.Name()) == nil {
			receiver = "*" + owner
		}
		if method.Exported() {
			l.add("method (%s) %s%s", receiver, method.Name(), l.signature(selection.Type().(*types.Signature)))
		}
	}
}

func (l *listing) signature(s *types.Signature) string {
	return l.typeParameters(s.TypeParams()) + strings.TrimPrefix(l.spell(s), "func")
}

func (l *listing) typeParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var each []string
	for p := range list.TypeParams() {
		each = append(each, p.Obj().Name()+" "+l.spell(p.Constraint()))
	}
	return "[" + strings.Join(each, ", ") + "]"
}

// spell gives an internal package its whole path, so that it stands out.
func (l *listing) spell(t types.Type) string {
	return types.TypeString(nameless(t), func(p *types.Package) string {
		switch {
		case p == l.pkg:
			return ""
		case isInternal(p.Path()):
			return p.Path()
		}
		return p.Name()
	})
}

// nameless drops the parameters' names from the function types in t.
func nameless(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, namelessTuple(t.Params()), namelessTuple(t.Results()), t.Variadic())
	case *types.Slice:
		return types.NewSlice(nameless(t.Elem()))
	case *types.Map:
		return types.NewMap(t.Key(), nameless(t.Elem()))
	}
	return t
}

func namelessTuple(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(token.NoPos, nil, "", nameless(v.Type())))
	}
	return types.NewTuple(vars...)
}

// onlyPackage is an importer of one package.
type onlyPackage struct{ *types.Package }

func (p onlyPackage) Import(string) (*types.Package, error) { return p.Package, nil }

func typeCheck(path, source string, imported *types.Package) *types.Package {
	positions := token.NewFileSet()
	file := must(parser.ParseFile(positions, "", source, 0))
	config := types.Config{Importer: onlyPackage{imported}}
	return must(config.Check(path, positions, []*ast.File{file}, nil))
}

func TestListingShowsAllThatUsersCanReach(t *testing.T) {
	core := typeCheck("m/internal/core", `package core
		type Fault struct { _ [0]func(); Value any; stack []byte }
		func (*Fault) Unwrap() error { return nil }
		type Engine struct { n int }
		func (*Engine) Hidden() {}`, nil)
	got := list(typeCheck("m", `package m
		import "m/internal/core"
		type Fault = core.Fault
		type Loop core.Engine
		type Kind uint8
		const Read Kind = 3
		var Err error
		type inner struct { Promoted int }
		func (inner) Len() int { return 0 }
		type Box[T any] struct { inner; *Loop; Fn func(name T) }
		func Map[T comparable](first T, rest ...func(x T)) (n int, f *Fault) { return }
		func Leak() *core.Engine { return nil }
		func private() {}`, core))
	want := []string{
		"m: type Box[T any] struct",
		"m: field Box.Promoted int",
		"m: field Box embeds *Loop",
		"m: field Box.Fn func(T)",
		"m: method (Box) Len() int",
		"m: var Err error",
		"m: type Fault struct",
		"m: field Fault.Value any",
		"m: method (*Fault) Unwrap() error",
		"m: type Kind uint8",
		"m: func Leak() *m/internal/core.Engine",
		"m: type Loop struct",
		"m: type Loop is comparable",
		"m: func Map[T comparable](T, ...func(T)) (int, *Fault)",
		"m: const Read Kind = 3",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}
