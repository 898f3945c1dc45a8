package dialogue

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// traits are what is learnt from a pattern's syntax.
type traits struct {
	holdsLineFeed, hasWordBoundary bool

	prompt    *regexp.Regexp // its form for expect_prompt
	promptErr error
}

func traitsOf(re *regexp.Regexp) traits {
	tree := setting.Syntax(re)
	t := traits{holdsLineFeed: setting.AnyPart(tree, holdsLineFeed), hasWordBoundary: setting.AnyPart(tree, isWordBoundary)}
	t.prompt, t.promptErr = withoutEndAnchors(re)
	return t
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
	tree := setting.Syntax(re)
	setting.AnyPart(tree, func(part *syntax.Regexp) bool {
		if setting.IsEndAnchor(part) {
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
