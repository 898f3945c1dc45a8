package setting

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	promconfig "github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"
)

// Defaulter is a struct whose zero value is not its default. The structs in it get their defaults first.
type Defaulter interface{ SetDefaults() }

// Verifier is a struct with rules beyond the types of its fields. Those that it inlines are verified first.
type Verifier interface{ Verify(Block) }

// Tolerant is a struct that embeds settings, where stored files may break the rules of the structs that those
// settings inline. Such a mistake is a warning, and disables nothing.
type Tolerant interface{ Tolerant() }

// Open is a struct with keys beyond its fields, which its Verify decodes.
type Open interface{ OtherKeys() []string }

// Short is a struct that may also be written as a single text.
type Short interface{ SetText(string) }

// LooseJSON is a file that, if it is JSON, is read as encoding/json would: the keys
// of a struct may have capitals, and of a repeated key the last counts.
type LooseJSON interface{ LooseJSON() }

// decoder walks mappings and lists, and leaves single values to the library.
// The library's own walk would stop at some mistakes, quote values, and keep no line for Verify.
type decoder struct {
	report   *Report
	file     string
	budget   int         // work left, which bounds what aliases can multiply
	computed map[any]any // for Once
	digest   hash.Hash
	loose    bool // see LooseJSON
	mistakes int  // errors so far, also those that lenient has made warnings

	// Of the section that is being read.
	lenient  bool
	tolerant bool
	disabled []string
}

// Decode fills what into points to from the text of a file. Messages call it
// name. It reports whether the text is valid but holds nothing.
func Decode(r *Report, file string, text []byte, into any, name string) (empty bool) {
	d := &decoder{report: r, file: file, budget: 2_000_000 + 16*len(text), computed: map[any]any{}, digest: sha256.New()}
	root, isJSON := d.parse(text)
	_, d.loose = into.(LooseJSON)
	d.loose = d.loose && isJSON
	if root != nil {
		d.value(root, withDefaults(reflect.ValueOf(into).Elem()), name)
	}
	return root == nil && d.mistakes == 0
}

func (d *decoder) errorf(line int, format string, args ...any) {
	if d.tolerant {
		d.warnf(line, format, args...)
		return
	}
	d.mistakes++
	switch {
	case d.budget < 0:
	case d.lenient:
		d.disablef(line, format, args...)
	default:
		d.report.Errorf(d.file, line, format, args...)
	}
}

func (d *decoder) warnf(line int, format string, args ...any) {
	d.report.Warnf(d.file, line, format, args...)
}

func (d *decoder) disablef(line int, format string, args ...any) {
	d.warnf(line, format, args...)
	if d.disabled == nil && !d.tolerant {
		d.disabled = []string{fmt.Sprintf("has a mistake on line %d", line)}
	}
}

// abandon reports an error after which nothing more is read.
func (d *decoder) abandon(line int, message string) {
	d.lenient = false
	d.errorf(line, "%s", message)
	d.budget = -1
}

func (d *decoder) spend(n *yaml.Node, work int) bool {
	d.budget -= work
	if d.budget < 0 && d.budget+work >= 0 {
		d.budget = 0
		d.abandon(n.Line, "aliases expand to far more than the file holds")
	}
	return d.budget >= 0
}

func (d *decoder) record(s string) { fmt.Fprintf(d.digest, "%d:%s", len(s), s) }

func (d *decoder) value(n *yaml.Node, v reflect.Value, name string) {
	n = resolve(n)
	if !d.spend(n, 1+len(n.Value)/16) {
		return
	}
	d.warnOfLostText(n, v.Type(), name)
	if isNull(n) {
		return
	}
	d.record(n.Value)
	defer d.record(n.ShortTag())
	switch into := v.Addr().Interface().(type) {
	case *Addresses:
		into.read(d, n, name)
		return
	case Short:
		if n.Kind == yaml.ScalarNode {
			into.SetText(n.Value)
			return
		}
	case *promconfig.Headers:
		v = reflect.ValueOf(&into.Headers).Elem()
	}
	switch {
	case v.Kind() == reflect.Interface:
		d.scalar(n, v, name)
		d.record(fmt.Sprint(v.Interface()))
	case isScalar(v.Type()):
		if d.expect(n, yaml.ScalarNode, name) {
			d.scalar(n, v, name)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, withDefaults(v.Elem()), name)
	case v.Kind() == reflect.Slice:
		d.list(n, v, name)
	case !d.expect(n, yaml.MappingNode, name):
	case v.Kind() == reflect.Map:
		d.table(d.block(n), v, name)
	default:
		for i := 0; d.loose && i < len(n.Content); i += 2 {
			n.Content[i].Value = strings.ToLower(n.Content[i].Value)
		}
		d.structure(d.block(n), v, name)
	}
}

// strayKey does not quote the key, which may be the second half of a password.
const strayKey = "%s has a key without a value; between braces, put text that holds a comma in quotes"

// warnOfLostText reports what was most likely meant as text, and is something else to YAML.
func (d *decoder) warnOfLostText(n *yaml.Node, t reflect.Type, name string) {
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		d.warnf(n.Line, `%s begins with "!", which YAML takes for a tag and axle leaves out; put it in quotes if it is text`, name)
	case isNull(n) && (t == reflect.TypeFor[*regexp.Regexp]() || t == reflect.TypeFor[Outgoing]()):
		d.warnf(n.Line, `%s has no value, and so no effect; put null, ~ and text that begins with "#" in quotes`, name)
	}
}

func (d *decoder) expect(n *yaml.Node, kind yaml.Kind, name string) bool {
	if n.Kind != kind {
		d.errorf(n.Line, "%s must be %s, not %s", name, kindOf(kind), kindOf(n.Kind))
	}
	return n.Kind == kind
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, name string) {
	if !d.expect(n, yaml.SequenceNode, name) {
		return
	}
	v.SetZero()
	for _, item := range n.Content {
		element := withDefaults(reflect.New(v.Type().Elem()).Elem())
		d.value(item, element, "an item of "+name)
		if d.budget < 0 {
			return
		}
		if !isNull(resolve(item)) {
			v.Set(reflect.Append(v, element))
		}
	}
}

func (d *decoder) table(b Block, v reflect.Value, name string) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range b.entries {
		element := withDefaults(reflect.New(v.Type().Elem()).Elem())
		if isNull(e.value) && element.Kind() == reflect.Float64 {
			d.errorf(e.line, "%q is empty", ShownKey(e.key))
		} else if e.stray {
			d.warnf(e.line, strayKey, name)
		}
		d.record(e.key)
		d.value(e.value, element, fmt.Sprintf("%q", ShownKey(e.key)))
		v.SetMapIndex(reflect.ValueOf(e.key), element)
	}
}

func (d *decoder) structure(b Block, v reflect.Value, name string) {
	fields := Fields(v.Type())
	var others []string
	if open, ok := reflect.TypeAssert[Open](v.Addr()); ok {
		others = open.OtherKeys()
	}
	for _, e := range b.entries {
		switch index, known := fields[e.key]; {
		case known:
			d.record(e.key)
			d.value(e.value, v.FieldByIndex(index), e.key)
		case slices.Contains(others, e.key):
		case strings.Contains(e.key, ":"):
			d.errorf(e.line, "unknown key %q in %s; a space must follow the colon", ShownKey(e.key), name)
		case e.stray:
			d.errorf(e.line, strayKey, name)
		default:
			keys := slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(others), maps.Keys(fields))))
			d.errorf(e.line, "unknown key %q in %s%s", ShownKey(e.key), name, Suggest(e.key, keys))
		}
	}
	if d.budget >= 0 { // or else parts of it were not read
		verify(b, v)
	}
}
