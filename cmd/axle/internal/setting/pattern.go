package setting

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (d *decoder) pattern(n *yaml.Node, name string) *regexp.Regexp {
	var text string
	if n.Decode(&text) != nil {
		d.errorf(n.Line, "%s is not valid", name)
		return nil
	}
	return Once(Block{d: d}, n, func() *regexp.Regexp { return d.compile(n, name, text) })
}

func (d *decoder) compile(n *yaml.Node, name, text string) *regexp.Regexp {
	if !d.spend(n, len(text)) {
		return nil
	}
	re, err := regexp.Compile(text)
	if err != nil {
		d.errorf(n.Line, "%s is not a valid pattern: %v", name, err)
		return nil
	}
	if AnyPart(Syntax(re), repeatsAnchor) {
		d.warnf(n.Line, `pattern %#q repeats an anchor, which matches no character; to match "+", "*" or "?" put a backslash before it`, text)
	}
	if strings.Contains(text, noBreakSpace) {
		d.warnf(n.Line, `pattern %+q has a no-break space, which does not match a plain space; write \xa0 if you mean it`, text)
	}
	return re
}

// Syntax returns the tree of a pattern.
func Syntax(re *regexp.Regexp) *syntax.Regexp {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil {
		return &syntax.Regexp{Op: syntax.OpNoMatch} // re compiled, so it parses
	}
	return tree
}

// AnyPart reports whether test holds for a pattern or for a part of it.
func AnyPart(re *syntax.Regexp, test func(*syntax.Regexp) bool) bool {
	return test(re) || slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return AnyPart(sub, test) })
}

func repeatsAnchor(re *syntax.Regexp) bool {
	repeats := re.Op == syntax.OpPlus || re.Op == syntax.OpStar || re.Op == syntax.OpQuest
	return repeats && (re.Sub[0].Op == syntax.OpBeginText || re.Sub[0].Op == syntax.OpBeginLine || IsEndAnchor(re.Sub[0]))
}

// IsEndAnchor reports whether a part of a pattern is "$" or the like.
func IsEndAnchor(re *syntax.Regexp) bool {
	return re.Op == syntax.OpEndText || re.Op == syntax.OpEndLine
}
