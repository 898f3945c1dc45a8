package setting

import (
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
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

// IsPublicHeader reports whether a request header is known to hold no credential.
func IsPublicHeader(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return strings.HasPrefix(name, "Accept") ||
		slices.Contains([]string{"Host", "Origin", "Content-Type", "User-Agent", "Cache-Control", "Connection", "Range"}, name)
}

// Headers are those of a request. Pages show only the values of those that hold no credential.
type Headers map[string]string

// Redacted returns what v points to as YAML, without its secrets.
func Redacted(v any) []byte {
	var tree yaml.Node
	var out bytes.Buffer
	err := tree.Encode(v)
	if err == nil {
		redact(&tree, reflect.ValueOf(v))
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		err = encoder.Encode(&tree)
	}
	if err != nil {
		return fmt.Appendf(nil, "# cannot be shown: %v\n", err)
	}
	return out.Bytes()
}

// redact goes through v and its tree n together, and hides what v's own encoding does not.
func redact(n *yaml.Node, v reflect.Value) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() {
		return
	}
	switch v.Interface().(type) {
	case Headers, promconfig.Headers:
		hideValues(n)
	case promconfig.URL:
		hideInURL(n)
	case Addresses:
		return
	}
	_, isOAuth2 := reflect.TypeAssert[promconfig.OAuth2](v)
	for i, child := range n.Content {
		switch key := n.Content[max(i-1, 0)].Value; {
		case n.Kind == yaml.SequenceNode && v.Kind() == reflect.Slice:
			redact(child, v.Index(i))
		case n.Kind != yaml.MappingNode || i%2 == 0:
		case isOAuth2 && key == "token_url":
			hideInURL(child)
		case isOAuth2 && (key == "endpoint_params" || key == "claims"):
			hideValues(child)
		default:
			redact(child, valueAt(v, key))
		}
	}
}

// valueAt returns what a struct or a map has under key, or the zero Value.
func valueAt(v reflect.Value, key string) reflect.Value {
	if v.Kind() == reflect.Map {
		return v.MapIndex(reflect.ValueOf(key).Convert(v.Type().Key()))
	}
	if index, ok := Fields(v.Type())[key]; ok {
		return v.FieldByIndex(index)
	}
	for f, field := range v.Fields() {
		if isInline(f, reflect.Map) {
			return valueAt(field, key)
		}
	}
	return reflect.Value{}
}

func hideValues(n *yaml.Node) {
	for pair := range slices.Chunk(n.Content, 2) {
		if !IsPublicHeader(pair[0].Value) {
			*pair[1] = yaml.Node{Kind: yaml.ScalarNode, Value: "<secret>"}
		}
	}
}

func hideInURL(n *yaml.Node) { n.Value = DisplayURL(n.Value) }
