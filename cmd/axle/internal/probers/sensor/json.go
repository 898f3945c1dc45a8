package sensor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// ErrNotJSON says that a body is not valid JSON.
var ErrNotJSON = probe.Failf(probe.Parse, "the body is not JSON")

// ParseJSON returns the document in body. An odd field in an object or an array costs only itself.
func ParseJSON(body []byte) (gjson.Result, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	// Unlike gjson's check, this one limits the nesting, and so the stack.
	if !json.Valid(body) {
		body = bytes.TrimSpace(mend(body))
		if !json.Valid(body) || body[0] != '{' && body[0] != '[' {
			return gjson.Result{}, ErrNotJSON
		}
	}
	return gjson.ParseBytes(body), nil
}

// AddJSON adds what v finds in a document. If anything was left out, it returns a note that says so.
func (s *Set) AddJSON(document gjson.Result, v *Value) (note string) {
	labelNames := slices.Sorted(maps.Keys(v.Labels))
	var members, unread, repeated int
	add := func(key, member gjson.Result) bool {
		members++
		value, ok := convert(&v.Gauge, Text(at(member, key, v.Path)))
		if !ok {
			unread++
			return true
		}
		var labels []probe.Label
		for _, name := range labelNames {
			if text := Text(at(member, key, v.Labels[name])); text != "" {
				labels = append(labels, probe.Label{Name: name, Value: LabelValue(text)})
			}
		}
		if !s.add(v.Gauge.Metric, labels, value) {
			repeated++
		}
		return s.counted <= MaxReadings
	}
	if v.Each == "" {
		add(gjson.Result{}, document)
	} else if each := document.Get(v.Each); each.Type == gjson.JSON {
		each.ForEach(add)
	}
	switch {
	case members == 0:
		return fmt.Sprintf("%s: no members at %q", v.Gauge.Metric, v.Each)
	case unread+repeated > 0:
		return fmt.Sprintf("%s: of %d values, %d are no number and %d repeat a series", v.Gauge.Metric, members, unread, repeated)
	}
	return ""
}

func at(member, key gjson.Result, path string) gjson.Result {
	switch path {
	case "":
		return member
	case "@key":
		return key
	}
	return member.Get(path)
}

// Text returns a field as a string. It is empty for null, an array, an object and what is missing.
func Text(field gjson.Result) string {
	if field.Type == gjson.JSON {
		return ""
	}
	return field.String()
}
