package setting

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
)

// parse turns YAML or JSON into a tree, which is nil if the text holds nothing or is not valid.
func (d *decoder) parse(raw []byte) (root *yaml.Node, isJSON bool) {
	text, err := toUTF8(raw)
	if len(raw) > MaxFileSize {
		err = errTooLarge
	}
	if err != nil {
		d.errorf(0, "%v", err)
		return nil, false
	}
	if utf8.Valid(text) && json.Valid(text) {
		return jsonTree(text), true
	}
	if strings.EqualFold(filepath.Ext(d.file), ".json") {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
			d.errorf(lineAt(text, int(syntax.Offset)-1), "not valid JSON: %v", syntax)
			return nil, false
		}
	}
	return d.yamlTree(text), false
}

func (d *decoder) yamlTree(text []byte) (root *yaml.Node) {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			d.syntaxError(text, err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			d.errorf(document.Line, `a second YAML document begins here and would be ignored: remove the "---"`)
			return root
		default:
			root = document.Content[0]
		}
	}
}

// syntaxMessage splits the library's message, which is the only place where it gives the line.
// Its version 4 has a field for that, but refuses files that version 3 takes, such as "[a,# b".
var syntaxMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(?:unknown anchor '(.*)' referenced|(?s:(.*)))`)

func (d *decoder) syntaxError(text []byte, err error) {
	parts := append(syntaxMessage.FindStringSubmatch(err.Error()), "", "", "", err.Error())
	line, _ := strconv.Atoi(parts[1])
	notText := bytes.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\n\r", r) })
	switch {
	case parts[2] != "": // not quoted, since it may be a password that begins with a star
		d.errorf(lineAt(text, bytes.Index(text, []byte("*"+parts[2]))), `an alias names no anchor; put a value that begins with "*" in quotes`)
	case line == 0 && notText >= 0:
		d.errorf(lineAt(text, notText), "%s: save the file as UTF-8, or as UTF-16 with a byte-order mark", parts[3])
	default:
		d.errorf(max(line, 1), "not valid YAML: %s%s", parts[3], pastingHint(text, max(line, 1)))
	}
}

const noBreakSpace = "\u00a0"

// pastingHint names what an editor or a web page has put on the line of a syntax error, or on the line before.
func pastingHint(text []byte, errorLine int) string {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch start := bytes.TrimLeft(line, " "); {
		case number < errorLine-1:
		case number > errorLine:
			return ""
		case bytes.HasPrefix(start, []byte("\t")):
			return fmt.Sprintf("; line %d is indented with a tab, and YAML takes only spaces", number)
		case bytes.HasPrefix(start, []byte("```")):
			return fmt.Sprintf("; line %d is a Markdown fence, so remove it", number)
		case bytes.Contains(line, []byte(noBreakSpace)):
			return fmt.Sprintf("; line %d has a no-break space (U+00A0), so type a plain space there", number)
		}
	}
	return ""
}

func lineAt(text []byte, offset int) int { return 1 + lineEnds(text[:min(max(offset, 0), len(text))]) }

func lineEnds(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
