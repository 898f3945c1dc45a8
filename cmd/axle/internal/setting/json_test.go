package setting

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// tokensOf describes a tree in the way that libraryTokens describes its text.
func tokensOf(n *yaml.Node) []string {
	if n.Kind == yaml.ScalarNode {
		return []string{fmt.Sprintf("%d %s %s", n.Line, n.Tag, n.Value)}
	}
	tokens := []string{fmt.Sprint(n.Line, map[yaml.Kind]string{yaml.MappingNode: " {", yaml.SequenceNode: " ["}[n.Kind])}
	for _, child := range n.Content {
		tokens = append(tokens, tokensOf(child)...)
	}
	return append(tokens, "end")
}

func libraryTokens(text []byte) (tokens []string) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	for token, err := d.Token(); err == nil; token, err = d.Token() {
		line := lineAt(text, int(d.InputOffset()))
		switch _, isString := token.(string); {
		case token == json.Delim('}') || token == json.Delim(']'):
			tokens = append(tokens, "end")
		case token == json.Delim('{') || token == json.Delim('['):
			tokens = append(tokens, fmt.Sprintf("%d %s", line, token))
		case token == nil:
			tokens = append(tokens, fmt.Sprintf("%d !!null ", line))
		case isString:
			tokens = append(tokens, fmt.Sprintf("%d !!str %s", line, token))
		default:
			tokens = append(tokens, fmt.Sprintf("%d  %v", line, token))
		}
	}
	return tokens
}

func compareWithLibrary(t *testing.T, text []byte) (valid bool) {
	if !utf8.Valid(text) || !json.Valid(text) {
		return false
	}
	root := jsonTree(text)
	if (root == nil) != (string(bytes.TrimSpace(text)) == "null") {
		t.Fatalf("%q gives the tree %v", text, root)
	}
	if root != nil && !slices.Equal(tokensOf(root), libraryTokens(text)) {
		t.Fatalf("%q gives %q, want %q", text, tokensOf(root), libraryTokens(text))
	}
	return true
}

func TestJSONIsReadAsTheLibraryReadsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	space := func() string { return pick("", "", " ", "\t", "\n", "\r", "\r\n", "\n\r") }
	var value func(depth int) string
	value = func(depth int) string {
		quoted := func() string {
			return pick(`""`, `"a:1"`, `"null"`, `"\\"`, `"\"]"`, `"é, {"`, `"\ud83d\ude00\/\n"`, `"\ud83d"`)
		}
		text := pick(quoted(), "null", "true", "false", "0", "-1.5E+3", "[]", "{}")
		if depth > 0 {
			first, second := value(random.IntN(depth)), value(depth-1)
			text = pick("["+first+","+second+"]", "{"+quoted()+":"+first+","+quoted()+space()+":"+second+"}")
		}
		return space() + text + space()
	}
	for i := range 2000 {
		if text := value(i % 5); !compareWithLibrary(t, []byte(text)) {
			t.Fatalf("%q is not valid", text)
		}
	}
}

func FuzzJSONTree(f *testing.F) {
	f.Add([]byte("[{\"targets\": [\"a:1\", \"\\u00e9\"],\r\n\"labels\": {\"n\": 1e3, \"m\": null}}]"))
	f.Fuzz(func(t *testing.T, text []byte) { compareWithLibrary(t, text) })
}
