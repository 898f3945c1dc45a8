package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parse turns YAML or JSON into a tree, which is nil if the text holds nothing.
func (d *decoder) parse(raw []byte) (root *yaml.Node, ok bool) {
	if len(raw) > MaxFileSize {
		d.errorf(0, "%v", errTooLarge)
		return nil, false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		d.errorf(0, "%v", err)
		return nil, false
	}
	if !d.readable(text) {
		return nil, false
	}
	if json.Valid(text) {
		return jsonTree(text), true
	}
	if strings.EqualFold(filepath.Ext(d.file), ".json") {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
			d.errorf(lineAt(text, int(syntax.Offset)-1), "not valid JSON: %v%s", syntax, likelyCause(text, jsonSlips))
			return nil, false
		}
	}
	return d.yamlTree(text)
}

// readable reports the first byte that no YAML or JSON text may hold.
func (d *decoder) readable(text []byte) bool {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r == 0:
			d.errorf(lineAt(text, i), "a NUL byte: save the file as UTF-8, or as UTF-16 with a byte-order mark")
		case r == utf8.RuneError && size == 1:
			d.errorf(lineAt(text, i), "byte 0x%02X is not UTF-8: save the file as UTF-8", text[i])
		case r < ' ' && r != '\t' && r != '\n' && r != '\r':
			d.errorf(lineAt(text, i), `control character 0x%02X: remove it, or write it as an escape between double quotes`, r)
		default:
			i += size
			continue
		}
		return false
	}
	return true
}

func lineAt(text []byte, offset int) int { return 1 + lineEnds(text[:max(offset, 0)]) }

func lineEnds(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

func (d *decoder) yamlTree(text []byte) (root *yaml.Node, ok bool) {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, true
		case err != nil:
			d.syntaxError(text, err)
			return nil, false
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			d.errorf(document.Line, `a second YAML document begins here and would be ignored: remove the "---"`)
			return root, true
		default:
			root = document.Content[0]
		}
	}
}

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?(?s:(.*))`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// slip is a common cause of a syntax error, which the parser's message does not name.
type slip struct {
	pattern *regexp.Regexp
	cause   string
}

var (
	codeFence = slip{regexp.MustCompile("(?m)^```"), "is a Markdown fence"}
	yamlSlips = []slip{
		codeFence,
		{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab"},
		{regexp.MustCompile(`(?m)(^ *|[:-])\x{A0}`), "has a no-break space where a space belongs"},
	}
	jsonSlips = []slip{
		codeFence,
		{regexp.MustCompile(`,\s*[\]}]`), "has a comma after the last item"},
		{regexp.MustCompile(`(?m)^[ \t]*(//|/\*|#)`), "is a comment, which JSON does not have"},
	}
)

func likelyCause(text []byte, slips []slip) string {
	for _, s := range slips {
		if at := s.pattern.FindIndex(text); at != nil {
			return fmt.Sprintf("; line %d %s", lineAt(text, at[0]), s.cause)
		}
	}
	return ""
}

func (d *decoder) syntaxError(text []byte, err error) {
	line, message := 0, err.Error()
	if m := yamlErrorLine.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = m[2]
	}
	// The library quotes the name, which may be a password that begins with a star.
	if m := unknownAnchor.FindStringSubmatch(message); m != nil {
		line = lineAt(text, bytes.Index(text, []byte("*"+m[1])))
		message = `an alias names no anchor; put a value that begins with "*" in quotes`
	}
	if strings.Contains(message, "unknown escape") {
		message += "; put patterns and Windows paths in single quotes"
	}
	d.errorf(max(line, 1), "not valid YAML: %s%s", message, likelyCause(text, yamlSlips))
}

// jsonTree reads valid JSON. The YAML parser would refuse some of its escapes and spacing.
func jsonTree(text []byte) *yaml.Node {
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	open := []*yaml.Node{{}}
	line, offset := 1, 0
	for {
		token, err := tokens.Token()
		if err != nil {
			break
		}
		end := int(tokens.InputOffset())
		line, offset = line+lineEnds(text[offset:end]), end
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind = yaml.MappingNode
		case json.Delim('['):
			n.Kind = yaml.SequenceNode
		case nil:
			n.Tag = "!!null"
		default:
			if s, ok := token.(string); ok {
				n.Tag, n.Value = "!!str", s
			} else {
				n.Value = fmt.Sprint(token)
			}
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
	if root := open[0].Content[0]; !isNull(root) {
		return root
	}
	return nil
}
