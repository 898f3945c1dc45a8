package config

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Hidden stands for what a page does not show.
const Hidden = "<hidden>"

// Outgoing is text that a dialogue sends. It may hold a password.
type Outgoing string

// Split returns the first word, which pages may show, and the rest, which they may not.
func (o Outgoing) Split() (word, rest string) {
	text := strings.TrimRight(string(o), "\r\n")
	end := strings.IndexFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`:="`, r) })
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

// Public returns the first word, and a mark if there is more.
func (o Outgoing) Public() string {
	word, rest := o.Split()
	if rest == "" {
		return word
	}
	return strings.TrimPrefix(word+" "+Hidden, " ")
}

// MarshalYAML returns the public part.
func (o Outgoing) MarshalYAML() (any, error) { return o.Public(), nil }

// MarshalYAML keeps the page small, however many targets there are.
func (a addresses) MarshalYAML() (any, error) {
	const most = 1000
	var shown []string
	for _, target := range a[:min(len(a), most)] {
		shown = append(shown, DisplayAddress(target.text))
	}
	if len(a) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(a)-most))
	}
	return shown, nil
}

// Redacted returns the configuration as YAML, without its secrets and without
// what dialogues send beyond the first word.
func (c *Config) Redacted() []byte { return redacted(c) }

// Redacted is Config.Redacted for one module.
func (m *Module) Redacted() []byte { return redacted(m) }

func redacted(v any) []byte {
	var tree yaml.Node
	var out bytes.Buffer
	err := tree.Encode(v)
	if err == nil {
		redactTree(&tree)
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		err = encoder.Encode(&tree)
	}
	if err != nil {
		return fmt.Appendf(nil, "# cannot be shown: %v\n", err)
	}
	return out.Bytes()
}

// redactTree hides what is plain text by its type, and often holds a credential.
func redactTree(n *yaml.Node) {
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			switch n.Content[i-1].Value {
			case "headers", "http_headers", "endpoint_params", "claims":
				redactValues(child)
			case "token_url", "proxy_url":
				child.Value = DisplayAddress(child.Value)
				if address, _, hasQuery := strings.Cut(child.Value, "?"); hasQuery {
					child.Value = address + "?" + Hidden
				}
			}
		}
		redactTree(child)
	}
}

func redactValues(n *yaml.Node) {
	// A module may be named "headers" too.
	if n.Kind != yaml.MappingNode || len(n.Content) > 0 && n.Content[0].Value == "prober" {
		return
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if !isPublicHeader(pair[0].Value) {
			pair[1].Content, pair[1].Style = nil, 0
			pair[1].SetString("<secret>")
		}
	}
}

// isPublicHeader reports whether a request header is known to hold no credential.
func isPublicHeader(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return strings.HasPrefix(name, "Accept") ||
		slices.Contains([]string{"Host", "Origin", "Content-Type", "User-Agent", "Cache-Control", "Connection", "Range"}, name)
}
