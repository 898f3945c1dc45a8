package mib

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// A Metric is a scalar, or a column of a table.
type Metric struct {
	Name        string               `yaml:"name"`
	Object      Object               `yaml:"oid"`
	Type        string               `yaml:"type"`
	Help        string               `yaml:"help"`
	Indexes     []Index              `yaml:"indexes"`
	Lookups     []Lookup             `yaml:"lookups"`
	Extracts    map[string][]Extract `yaml:"regex_extracts"`
	DatePattern string               `yaml:"datetime_pattern"`
	Enum        Enum                 `yaml:",inline"`
	Offset      float64              `yaml:"offset"`
	Scale       float64              `yaml:"scale"` // 0: none

	form       form
	syntax     syntax    // of a text
	typeColumn codec.OID // that says which syntax a text has, if that varies
	layout     *layout
	outputs    []output
}

// A form is the way in which values become samples.
type form uint8

const (
	asText form = iota // a label, beside the value 1
	asNumber
	asDate
	asPatternedDate
	asNTPTime
	asInfo
	asStateSet
	asBits
	asExtract
)

// forms has every type but those of a text.
var forms = map[string]form{
	"counter": asNumber, "gauge": asNumber, "Float": asNumber, "Double": asNumber,
	"DateAndTime": asDate, "ParseDateAndTime": asPatternedDate, "NTPTimeStamp": asNTPTime,
	"EnumAsInfo": asInfo, "EnumAsStateSet": asStateSet, "Bits": asBits,
}

// An output is one of the metric names that a Metric gives. Only regex_extracts makes more than one.
type output struct {
	desc     *probe.Desc
	extracts []Extract
}

// Verify implements setting.Verifier.
func (m *Metric) Verify(b setting.Block) {
	b.Require("a metric", "name", "oid")
	if m.Name == "" && !b.Faulty() {
		b.Errorf("name", "the name is empty")
	}
	var isForm bool
	m.form, isForm = forms[m.Type]
	if !isForm {
		m.syntax = syntaxNamed(b, m.Type)
	}
	if m.form == asText && len(m.Extracts) > 0 {
		m.form = asExtract
	}
}

func (m *Metric) prepare(layouts map[string]*layout) {
	m.layout, m.typeColumn = sharedLayout(layouts, m.Indexes, m.Lookups), columnBefore(m.Object.OID)
	add := func(name, help string, extracts []Extract) {
		desc := &probe.Desc{Name: escapeName(m.Name + name), Help: m.Help + help, Counter: m.Type == "counter"}
		m.outputs = append(m.outputs, output{desc, extracts})
	}
	switch m.form {
	case asExtract:
		for _, suffix := range slices.Sorted(maps.Keys(m.Extracts)) {
			add(suffix, " (regex extracted)", m.Extracts[suffix])
		}
	case asInfo:
		add("_info", " (EnumAsInfo)", nil)
	case asStateSet, asBits:
		add("", " ("+m.Type+")", nil)
	default:
		add("", "", nil)
	}
	m.Name = escapeLabel(m.Name)
}

func (m *Metric) labelNames() []string {
	if m.form == asText || m.form == asInfo || m.form == asStateSet || m.form == asBits {
		return append(slices.Clone(m.layout.names), m.Name)
	}
	return m.layout.names
}

// escapeName puts an underscore for each character that the text format does not allow.
func escapeName(name string) string { return model.EscapeName(name, model.UnderscoreEscaping) }

var notInLabel = regexp.MustCompile(`^[^a-zA-Z_]|\W|^$`)

func escapeLabel(name string) string { return notInLabel.ReplaceAllString(name, "_") }

// columnBefore returns o with 1 taken off its last number.
func columnBefore(o codec.OID) codec.OID {
	if len(o) == 0 {
		return nil
	}
	parent, last := o.CutLast()
	return parent.Append(last.AppendArcs(nil)[0] - 1)
}

// An Enum gives numbers their names.
type Enum struct {
	Written map[string]string `yaml:"enum_values"`

	names   map[int64]string
	numbers []int64 // sorted
}

// Verify implements setting.Verifier.
func (e *Enum) Verify(b setting.Block) {
	e.names = make(map[int64]string, len(e.Written))
	for _, key := range slices.Sorted(maps.Keys(e.Written)) {
		number, err := strconv.ParseInt(key, 0, 64)
		if err != nil {
			b.Errorf("enum_values", "a key of enum_values must be a whole number, not %.40q", key)
		}
		e.names[number] = e.Written[key]
	}
	e.numbers, e.Written = slices.Sorted(maps.Keys(e.names)), nil
}

// name returns the digits of a number that has no name.
func (e *Enum) name(number int64) string {
	if name, ok := e.names[number]; ok {
		return name
	}
	return strconv.FormatInt(number, 10)
}

// An Extract finds a number in a text.
type Extract struct {
	Value string `yaml:"value"`
	Regex string `yaml:"regex"`

	pattern *regexp.Regexp
}

// SetDefaults implements setting.Defaulter.
func (e *Extract) SetDefaults() { e.Value = "$1" }

// Verify implements setting.Verifier.
func (e *Extract) Verify(b setting.Block) {
	var err error
	e.pattern, err = regexp.Compile("^(?:" + e.Regex + ")$")
	if err != nil {
		b.Errorf("regex", "regex: %v", err)
	}
}

// extract returns the number that the first fitting Extract finds.
func extract(extracts []Extract, text string) (float64, bool) {
	for _, e := range extracts {
		match := e.pattern.FindStringSubmatchIndex(text)
		if match == nil {
			continue
		}
		if number, err := strconv.ParseFloat(string(e.pattern.ExpandString(nil, e.Value, text, match)), 64); err == nil {
			return number, true
		}
	}
	return 0, false
}
