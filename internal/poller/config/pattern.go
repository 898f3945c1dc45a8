package config

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (d *decoder) pattern(n *yaml.Node, name string) *regexp.Regexp {
	var text string
	if n.Decode(&text) != nil {
		d.errorf(n.Line, "%s is not valid", name)
		return nil
	}
	if !d.spend(n, len(text)) {
		return nil
	}
	re, err := regexp.Compile(text)
	if err != nil {
		d.errorf(n.Line, "%s is not a valid pattern: %s", name, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		return nil
	}
	if anyPart(syntaxOf(re), repeatsAnchor) {
		d.warnf(n.Line, `pattern %#q repeats an anchor, which matches no character; to match "+", "*" or "?" put a backslash before it`, text)
	}
	return re
}

func syntaxOf(re *regexp.Regexp) *syntax.Regexp {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil {
		return &syntax.Regexp{Op: syntax.OpNoMatch} // re compiled, so it parses
	}
	return tree
}

func anyPart(re *syntax.Regexp, test func(*syntax.Regexp) bool) bool {
	return test(re) || slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return anyPart(sub, test) })
}

func repeatsAnchor(re *syntax.Regexp) bool {
	repeats := re.Op == syntax.OpPlus || re.Op == syntax.OpStar || re.Op == syntax.OpQuest
	return repeats && (re.Sub[0].Op == syntax.OpBeginText || re.Sub[0].Op == syntax.OpBeginLine || isEndAnchor(re.Sub[0]))
}

func isEndAnchor(re *syntax.Regexp) bool {
	return re.Op == syntax.OpEndText || re.Op == syntax.OpEndLine
}

func isWordBoundary(re *syntax.Regexp) bool {
	return re.Op == syntax.OpWordBoundary || re.Op == syntax.OpNoWordBoundary
}

func holdsLineFeed(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && slices.Contains(re.Rune, '\n')
}

// withoutEndAnchors returns a pattern that, once it matches the start of a
// line, matches however the line goes on.
func withoutEndAnchors(re *regexp.Regexp) (*regexp.Regexp, error) {
	tree := syntaxOf(re)
	anyPart(tree, func(part *syntax.Regexp) bool {
		if isEndAnchor(part) {
			part.Op = syntax.OpEmptyMatch
		}
		return false
	})
	return regexp.Compile(tree.String())
}

var groupReference = regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w+))`)

// namesUnknownGroup reports whether template refers to a group that re lacks.
func namesUnknownGroup(template string, re *regexp.Regexp) bool {
	return slices.ContainsFunc(groupReference.FindAllStringSubmatch(template, -1), func(m []string) bool {
		name := m[1] + m[2]
		n, err := strconv.Atoi(name)
		return name != "" && re.SubexpIndex(name) < 0 && (err != nil || n > re.NumSubexp())
	})
}
