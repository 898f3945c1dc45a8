package setting

import (
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Addresses is a list of targets as written. It is read without reflection, since it may hold a million.
type Addresses []Address

// Address is a target, and the line that names it.
type Address struct {
	Text string
	Line int
}

func (a *Addresses) read(d *decoder, n *yaml.Node, name string) {
	if !d.expect(n, yaml.SequenceNode, name) || !d.spend(n, len(n.Content)) {
		return
	}
	*a = make(Addresses, 0, len(n.Content))
	for _, item := range n.Content {
		item = resolve(item)
		text := strings.TrimFunc(item.Value, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
		switch {
		case item.Kind != yaml.ScalarNode:
			d.errorf(item.Line, "a target must be an address, not %s; put it in quotes", kindOf(item.Kind))
		case text == "" || isNull(item):
			d.warnf(item.Line, "an empty target is left out")
		default:
			*a = append(*a, Address{text, item.Line})
		}
	}
}

// MarshalYAML keeps the page small, however many targets there are.
func (a Addresses) MarshalYAML() (any, error) {
	const most = 1000
	var shown []string
	for _, target := range a[:min(len(a), most)] {
		shown = append(shown, DisplayAddress(target.Text))
	}
	if len(a) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(a)-most))
	}
	return shown, nil
}
