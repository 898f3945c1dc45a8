package setting

import (
	"cmp"
	"encoding/hex"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Block is a mapping with its merge keys applied. It lets the code that
// verifies a decoded value report on the line of a key.
type Block struct {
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

func (d *decoder) block(n *yaml.Node) Block {
	b := Block{d: d, line: n.Line, errorsBefore: d.mistakes}
	b.merge(n, 0)
	if d.loose {
		slices.Reverse(b.entries)
	}
	// The sort is stable, so of equal keys the one that takes precedence stays.
	slices.SortStableFunc(b.entries, func(x, y entry) int { return strings.Compare(x.key, y.key) })
	b.entries = slices.CompactFunc(b.entries, func(x, y entry) bool { return x.key == y.key })
	return b
}

// merge adds the entries of n, and then those of the mappings that it merges.
func (b *Block) merge(n *yaml.Node, depth int) {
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
			b.d.errorf(key.Line, "a key must be a name, not %s; is a {{template}} left unfilled?", kindOf(key.Kind))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case repeated && !b.d.loose:
			b.d.errorf(key.Line, "%q is already set on line %d", ShownKey(key.Value), first)
		default:
			lines[key.Value] = key.Line
			stray := n.Style&yaml.FlowStyle != 0 && isNull(value) && value.Value == ""
			b.entries = append(b.entries, entry{key.Value, key.Line, value, stray})
		}
	}
	for _, m := range merged {
		m = resolve(m)
		if m.Kind == yaml.MappingNode {
			b.merge(m, depth+1)
		} else {
			b.d.errorf(m.Line, "<< merges a mapping, not %s", kindOf(m.Kind))
		}
	}
}

func (b Block) find(key string) (entry, bool) {
	i, ok := slices.BinarySearchFunc(b.entries, key, func(e entry, key string) int { return strings.Compare(e.key, key) })
	if !ok {
		return entry{line: b.line}, false
	}
	return b.entries[i], true
}

// Has reports whether key is there with a value.
func (b Block) Has(key string) bool {
	e, ok := b.find(key)
	return ok && !isNull(e.value)
}

// Line returns the line of key, or else of the block.
func (b Block) Line(key string) int {
	e, _ := b.find(key)
	return e.line
}

// Child returns the mapping under key, or an empty block.
func (b Block) Child(key string) Block {
	e, ok := b.find(key)
	if !ok || isNull(e.value) || !b.d.expect(e.value, yaml.MappingNode, ShownKey(key)) {
		return Block{d: b.d, line: e.line, errorsBefore: b.d.mistakes}
	}
	return b.d.block(e.value)
}

// Faulty reports whether there was an error inside the block. A key that is
// then missing is most likely just misspelt, and needs no second message.
func (b Block) Faulty() bool { return b.d.mistakes > b.errorsBefore }

// Require reports the first of keys that is missing.
func (b Block) Require(what string, keys ...string) {
	for _, key := range keys {
		if !b.Has(key) && !b.Faulty() {
			b.Errorf(key, "%s needs %q", what, key)
		}
	}
}

// Exclusive reports two keys that are both set to something.
func (b Block) Exclusive(first, second string) {
	set := func(key string) bool {
		e, _ := b.find(key)
		return b.Has(key) && e.value.Value != ""
	}
	if set(first) && set(second) {
		b.Errorf(second, "set %s or %s, not both", first, second)
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// ShownKey cuts a key such as "password:hunter2", which lacks a space and holds a value.
func ShownKey(key string) string {
	if i := strings.IndexAny(key, ":= "); i > 0 {
		return key[:i+1] + "…"
	}
	return key
}

func kindOf(kind yaml.Kind) string {
	return cmp.Or(map[yaml.Kind]string{yaml.MappingNode: "a mapping", yaml.SequenceNode: "a list"}[kind], "a single value")
}

// Source returns the name of the file that the block is in.
func (b Block) Source() string { return b.d.file }

// Keys returns the block's keys, sorted.
func (b Block) Keys() []string {
	keys := make([]string, len(b.entries))
	for i, e := range b.entries {
		keys[i] = e.key
	}
	return keys
}

// Errorf reports a mistake on the line of key.
func (b Block) Errorf(key, format string, args ...any) { b.d.errorf(b.Line(key), format, args...) }

// Warnf reports what is likely to be a mistake on the line of key.
func (b Block) Warnf(key, format string, args ...any) { b.d.warnf(b.Line(key), format, args...) }

// Failed reports whether the line of key has an error already.
func (b Block) Failed(key string) bool {
	return slices.ContainsFunc(b.d.report.errors.kept, func(p Problem) bool { return p.Line == b.Line(key) && p.File == b.d.file })
}

// Overflowing reports whether there are more errors than will be shown.
func (b Block) Overflowing() bool { return b.d.report.errors.over > 0 }

// Disablef reports a mistake that costs only its own module: a warning, which disables the module.
func (b Block) Disablef(key, format string, args ...any) { b.d.disablef(b.Line(key), format, args...) }

// Lack disables the module, which needs something that axle does not have.
func (b Block) Lack(what string) {
	b.d.disabled = append(b.d.disabled, "needs "+what+", which axle lacks")
}

// Decode fills a struct from the mapping under key. Without one, the struct is verified with its defaults.
func (b Block) Decode(key string, into any) {
	v := withDefaults(reflect.ValueOf(into).Elem())
	if e, _ := b.find(key); b.Has(key) {
		b.d.record(key)
		b.d.value(e.value, v, ShownKey(key))
	} else {
		verify(b.Child(key), v)
	}
}

// Section is Decode for a prober's settings. It returns why they disable their
// module, if they do. With lenient, every mistake in them is as for Disablef.
func (b Block) Section(key string, into any, lenient bool) (disabled string) {
	mistakes := b.d.mistakes
	b.d.lenient, b.d.disabled = lenient, nil
	b.Decode(key, into)
	if b.d.lenient {
		b.d.lenient, b.d.mistakes = false, mistakes
	}
	return strings.Join(b.d.disabled, ", and ")
}

// Once returns what compute gave for key when a file first asked. Aliases can
// make a small file ask for the same costly thing, such as a program, many times.
func Once[K comparable, V any](b Block, key K, compute func() V) V {
	if _, known := b.d.computed[key]; !known {
		b.d.computed[key] = compute()
	}
	value, _ := b.d.computed[key].(V)
	return value
}

// Digest sums up what decode reads. The order of keys, quotes and anchors make no difference.
func (b Block) Digest(decode func()) string {
	b.d.digest.Reset()
	decode()
	return hex.EncodeToString(b.d.digest.Sum(nil)[:16])
}

// DependOn adds to the Digest something that the block only names, such as an entry of another file.
func (b Block) DependOn(text string) { b.d.record(text) }
