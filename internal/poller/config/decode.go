package config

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

// decoder fills structs from a YAML tree by their yaml tags. Unlike the
// library's, it goes on after any mistake, and knows the line of each.
type decoder struct {
	report *report
	file   string
	budget int // work left, which bounds what aliases can multiply
	fields map[reflect.Type]map[string][]int

	// Of the module that is being read.
	digest  hash.Hash
	section string              // the key whose value is being read
	lacking map[string][]string // what each section needs and axle lacks
}

// defaulter is a struct whose zero value is not its default.
type defaulter interface{ setDefaults(d *decoder) }

// verifier is a struct with rules beyond the types of its fields.
type verifier interface{ verify(b block) }

// nodeReader is a type that reads its own part of the tree.
type nodeReader interface {
	read(d *decoder, n *yaml.Node, name string)
}

func newDecoder(r *report, file string, size int) *decoder {
	return &decoder{
		report: r, file: file, budget: 2_000_000 + 16*size,
		fields: map[reflect.Type]map[string][]int{}, digest: sha256.New(),
	}
}

func (d *decoder) errorf(line int, format string, args ...any) {
	if d.budget >= 0 {
		d.report.errorf(d.file, line, format, args...)
	}
}

func (d *decoder) warnf(line int, format string, args ...any) {
	d.report.warnf(d.file, line, format, args...)
}

// abandon reports an error after which nothing more is read.
func (d *decoder) abandon(line int, message string) {
	d.errorf(line, "%s", message)
	d.budget = -1
}

func (d *decoder) spend(n *yaml.Node, work int) bool {
	if work > d.budget {
		d.abandon(n.Line, "aliases expand to far more than the file holds")
		return false
	}
	d.budget -= work
	return true
}

func (d *decoder) lack(what string) { d.lacking[d.section] = append(d.lacking[d.section], what) }

func (d *decoder) record(s string) { fmt.Fprintf(d.digest, "%d:%s", len(s), s) }

// decode fills what into points to. Messages call it name.
func (d *decoder) decode(n *yaml.Node, into any, name string) {
	d.value(n, reflect.ValueOf(into).Elem(), name)
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, name string) {
	n = resolve(n)
	if !d.spend(n, 1+len(n.Value)/16) {
		return
	}
	if d.warnOfLostText(n, v.Type(), name); isNull(n) {
		return
	}
	if reader, ok := v.Addr().Interface().(nodeReader); ok {
		reader.read(d, n, name)
		return
	}
	switch {
	case isScalar(v.Type()):
		if d.expect(n, yaml.ScalarNode, name) {
			d.scalar(n, v, name)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), name)
	case v.Kind() == reflect.Interface:
		if n.Decode(v.Addr().Interface()) != nil {
			d.errorf(n.Line, "%s is not valid", name)
		}
		d.record(fmt.Sprint(v.Interface()))
	case v.Kind() == reflect.Slice:
		d.list(n, v, name)
	case v.Kind() == reflect.Map:
		d.table(n, v, name)
	default:
		d.structure(n, v, name)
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
		d.errorf(n.Line, "%s must be %s, not %s", name, kindOf(&yaml.Node{Kind: kind}), kindOf(n))
	}
	return n.Kind == kind
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, name string) {
	if !d.expect(n, yaml.SequenceNode, name) {
		return
	}
	d.record("[")
	for _, item := range n.Content {
		if !d.spend(item, 1) {
			break
		}
		if isNull(resolve(item)) {
			d.warnOfLostText(resolve(item), v.Type().Elem(), "an item of "+name)
			continue
		}
		element := reflect.New(v.Type().Elem()).Elem()
		if name == "files" { // of a header, and the one list of files in the client settings
			d.fileName(resolve(item), element, name)
		} else {
			d.value(item, element, "an item of "+name)
		}
		v.Set(reflect.Append(v, element))
	}
	d.record("]")
}

func (d *decoder) table(n *yaml.Node, v reflect.Value, name string) {
	if !d.expect(n, yaml.MappingNode, name) {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	d.record("{")
	for _, e := range d.block(n).entries {
		element := reflect.New(v.Type().Elem()).Elem()
		if isNull(e.value) && (element.Kind() == reflect.Pointer || element.Kind() == reflect.Float64) {
			d.errorf(e.line, "%q is empty", shownKey(e.key))
			continue
		}
		if e.stray {
			d.warnf(e.line, strayKey, name)
		}
		d.record(e.key)
		d.value(e.value, element, fmt.Sprintf("%q", shownKey(e.key)))
		v.SetMapIndex(reflect.ValueOf(e.key), element)
	}
	d.record("}")
}

func (d *decoder) structure(n *yaml.Node, v reflect.Value, name string) {
	self := v.Addr().Interface()
	if headers, ok := self.(*promconfig.Headers); ok {
		d.decode(n, &headers.Headers, name)
		return
	}
	if s, ok := self.(defaulter); ok {
		s.setDefaults(d)
	}
	if !d.expect(n, yaml.MappingNode, name) {
		return
	}
	b := d.block(n)
	d.record("{")
	for _, e := range b.entries {
		d.field(e, v, name)
	}
	d.record("}")
	if d.budget < 0 {
		return // parts of it were not read
	}
	switch s := self.(type) {
	case verifier:
		s.verify(b)
	case *promconfig.TLSConfig:
		verifyTLS(s, b)
	case *promconfig.OAuth2:
		verifyOAuth2(s, b)
	}
}

func (d *decoder) field(e entry, of reflect.Value, name string) {
	fields := d.fieldsOf(of.Type())
	index, known := fields[e.key]
	if !known {
		hint := suggest(e.key, slices.Sorted(maps.Keys(fields)))
		if strings.Contains(e.key, ":") {
			hint = "; a space must follow the colon"
		} else if e.stray {
			d.errorf(e.line, strayKey, name)
			return
		}
		d.errorf(e.line, "unknown key %q in %s%s", shownKey(e.key), name, hint)
		return
	}
	if of.Type() == reflect.TypeFor[Module]() {
		d.section = e.key
	}
	d.record(e.key)
	v := of.FieldByIndex(index)
	if strings.HasSuffix(e.key, "_file") {
		d.fileName(e.value, v, e.key)
		return
	}
	d.value(e.value, v, e.key)
	if strings.HasSuffix(e.key, "_ref") && !v.IsZero() {
		d.lack("a secret manager (" + e.key + ")")
	}
}

// fieldsOf maps the keys of a struct to its fields, those of inlined structs included.
func (d *decoder) fieldsOf(t reflect.Type) map[string][]int {
	if fields, ok := d.fields[t]; ok {
		return fields
	}
	fields := map[string][]int{}
	for f := range t.Fields() {
		switch key, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); {
		case option == "inline":
			for key, index := range d.fieldsOf(f.Type) {
				fields[key] = slices.Concat(f.Index, index)
			}
		case key != "" && key != "-":
			fields[key] = f.Index
		}
	}
	d.fields[t] = fields
	return fields
}

// failedAt reports whether a line has an error already.
func (d *decoder) failedAt(line int) bool {
	return slices.ContainsFunc(d.report.errors.kept, func(p Problem) bool { return p.Line == line && p.File == d.file })
}
