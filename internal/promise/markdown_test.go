package promise

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// A page is what these tests need of a Markdown file.
type page struct {
	goBlocks, links []passage
	anchors         []string
}

type passage struct {
	where, text string
}

var (
	fencePattern   = regexp.MustCompile("^\\s*(```+|~~~+)\\s*(\\S*)")
	headingPattern = regexp.MustCompile(`^#{1,6} +(.*)`)
	codePattern    = regexp.MustCompile("`[^`]*`")
	// Inline links and images, link definitions, and HTML.
	linkPattern = regexp.MustCompile(`\]\(<?([^)>\s]+)|^\[[^\]^]+\]: +(\S+)|\b(?:src|srcset|href)="([^"]+)"`)
	linkTarget  = regexp.MustCompile(`\]\([^)]*\)`)
)

func parsePage(name, text string) page {
	var p page
	var fence string // that opened the block we are in
	var isGo bool
	for i, line := range strings.Split(text, "\n") {
		where := fmt.Sprintf("%s:%d", name, i+1)
		mark := fencePattern.FindStringSubmatch(line)
		switch {
		case fence == "" && mark != nil:
			fence, isGo = mark[1], mark[2] == "go" || mark[2] == "golang"
			if isGo {
				p.goBlocks = append(p.goBlocks, passage{where: where})
			}
		case fence == "":
			p.addProse(where, line)
		case mark != nil && mark[2] == "" && strings.HasPrefix(mark[1], fence):
			fence = ""
		case isGo:
			p.goBlocks[len(p.goBlocks)-1].text += line + "\n"
		}
	}
	return p
}

func (p *page) addProse(where, line string) {
	for _, match := range linkPattern.FindAllStringSubmatch(codePattern.ReplaceAllString(line, ""), -1) {
		p.links = append(p.links, passage{where, strings.Join(match[1:], "")})
	}
	if heading := headingPattern.FindStringSubmatch(line); heading != nil {
		base := slug(heading[1])
		anchor := base
		for n := 1; slices.Contains(p.anchors, anchor); n++ {
			anchor = fmt.Sprint(base, "-", n)
		}
		p.anchors = append(p.anchors, anchor)
	}
}

// slug makes a heading's anchor as GitHub does.
func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ' || r == '-':
			return '-'
		case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, linkTarget.ReplaceAllString(strings.TrimSpace(heading), ""))
}

func TestPageGivesItsBlocksLinksAndAnchors(t *testing.T) {
	got := fmt.Sprint(parsePage("p", strings.Join([]string{
		"# The `Wait` call, [too](a.md)",
		"`f[T](x)` ![](b.svg) <img src=\"c.png\">",
		"```go", "g[0](y)", "```",
		"```sh", "# no heading", "```",
		"## Use", "## Use",
	}, "\n")))
	const want = "{[{p:3 g[0](y)\n}] [{p:1 a.md} {p:2 b.svg} {p:2 c.png}] [the-wait-call-too use use-1]}"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
