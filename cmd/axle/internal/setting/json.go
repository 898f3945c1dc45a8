package setting

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v3"
)

// jsonTree reads valid JSON in valid UTF-8. The YAML parser would refuse some of its escapes and spacing,
// and json.Decoder's tokens would be a sixth of the start of a poller with a million targets.
func jsonTree(text []byte) *yaml.Node {
	open, line := []*yaml.Node{{}}, 1
	for len(text) > 0 {
		var n *yaml.Node
		length := 1
		switch text[0] {
		case ' ', '\t', ',', ':':
		case '\r', '\n':
			if !bytes.HasPrefix(text, []byte("\r\n")) {
				line++
			}
		case '}', ']':
			open = open[:len(open)-1]
		case '{':
			n = &yaml.Node{Kind: yaml.MappingNode}
		case '[':
			n = &yaml.Node{Kind: yaml.SequenceNode}
		case '"':
			n, length = jsonString(text)
		default:
			n, length = jsonLiteral(text)
		}
		text = text[length:]
		if n == nil {
			continue
		}
		parent := open[len(open)-1]
		n.Line, parent.Content = line, append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
	if root := open[0].Content[0]; !isNull(root) {
		return root
	}
	return nil
}

// jsonString reads the string that text begins with.
func jsonString(text []byte) (n *yaml.Node, length int) {
	end, escaped := 1, false
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	n = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(text[1:end])}
	if escaped {
		_ = json.Unmarshal(text[:end+1], &n.Value) // It is valid.
	}
	return n, end + 1
}

// jsonLiteral reads the number, true, false or null that text begins with.
func jsonLiteral(text []byte) (n *yaml.Node, length int) {
	length = bytes.IndexAny(text, ",]} \t\r\n")
	if length < 0 {
		length = len(text)
	}
	if text[0] == 'n' {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, length
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(text[:length])}, length
}
