package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// block is a mapping with its merge keys applied. It lets the code that
// verifies a decoded value report on the line of a key.
type block struct {
	d            *decoder
	line         int
	entries      []entry // sorted by key
	errorsBefore int
}

type entry struct {
	key   string
	line  int
	value *yaml.Node
	stray bool // a key alone between braces, as a comma in a value leaves one
}

// maxMergeDepth also stops a mapping that merges itself.
const maxMergeDepth = 32

func (d *decoder) block(n *yaml.Node) block {
	b := block{d: d, line: n.Line, errorsBefore: d.report.errors.count}
	b.merge(n, 0)
	// The sort is stable, so of equal keys the one that takes precedence stays.
	slices.SortStableFunc(b.entries, func(x, y entry) int { return strings.Compare(x.key, y.key) })
	b.entries = slices.CompactFunc(b.entries, func(x, y entry) bool { return x.key == y.key })
	return b
}

// merge adds the entries of n, and then those of the mappings that it merges.
func (b *block) merge(n *yaml.Node, depth int) {
	if depth > maxMergeDepth {
		b.d.abandon(n.Line, "merge keys (<<) are nested too deeply, or in a circle")
	}
	if !b.d.spend(n, len(n.Content)+1) {
		return
	}
	var merged []*yaml.Node
	lines := make(map[string]int, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			b.d.errorf(key.Line, "a key must be a name, not %s; is a {{template}} left unfilled?", kindOf(key))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case repeated:
			b.d.errorf(key.Line, "%q is already set on line %d", shownKey(key.Value), first)
		default:
			lines[key.Value] = key.Line
			stray := n.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == ""
			b.entries = append(b.entries, entry{key.Value, key.Line, value, stray})
		}
	}
	for _, m := range merged {
		if m = resolve(m); m.Kind == yaml.MappingNode {
			b.merge(m, depth+1)
		} else {
			b.d.errorf(m.Line, "<< merges a mapping, not %s", kindOf(m))
		}
	}
}

func (b block) find(key string) (entry, bool) {
	i, ok := slices.BinarySearchFunc(b.entries, key, func(e entry, key string) int { return strings.Compare(e.key, key) })
	if !ok {
		return entry{line: b.line}, false
	}
	return b.entries[i], true
}

// has reports whether key is there with a value.
func (b block) has(key string) bool {
	e, ok := b.find(key)
	return ok && !isNull(e.value)
}

// lineOf returns the line of key, or else of the block.
func (b block) lineOf(key string) int {
	e, _ := b.find(key)
	return e.line
}

// child returns the mapping under key, or an empty block.
func (b block) child(key string) block {
	e, ok := b.find(key)
	if !ok || e.value.Kind != yaml.MappingNode {
		return block{d: b.d, line: e.line}
	}
	return b.d.block(e.value)
}

// faulty reports whether there was an error inside the block. A key that is
// then missing is most likely just misspelt, and needs no second message.
func (b block) faulty() bool { return b.d.report.errors.count > b.errorsBefore }

func (b block) errorf(key, format string, args ...any) { b.d.errorf(b.lineOf(key), format, args...) }
func (b block) warnf(key, format string, args ...any)  { b.d.warnf(b.lineOf(key), format, args...) }

// require reports the first of keys that is missing.
func (b block) require(what string, keys ...string) {
	for _, key := range keys {
		if !b.has(key) && !b.faulty() {
			b.errorf(key, "%s needs %q", what, key)
		}
	}
}

// exclusive reports two keys that are both set to something.
func (b block) exclusive(first, second string) {
	set := func(key string) bool {
		e, _ := b.find(key)
		return b.has(key) && e.value.Value != ""
	}
	if set(first) && set(second) {
		b.errorf(second, "set %s or %s, not both", first, second)
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func kindOf(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}

// shownKey cuts a key such as "password:hunter2", which lacks a space and holds a value.
func shownKey(key string) string {
	if i := strings.IndexAny(key, ":= "); i > 0 {
		return key[:i+1] + "…"
	}
	return key
}
