package sensor

import (
	"bytes"
	"encoding/json"
	"testing"
)

var oddFields = map[string]string{
	`NaN`: "", `-Infinity`: "", `inf`: "", `007`: "", `1.`: "", `+5`: "", `1.2.3`: "",
	"\"12\r34\"": "12 34", "\"a\x00\"": "a ", `"C:\dir\u12"`: `C:\dir\u12`, "\"NaN \\\" \\u0041\n\"": `NaN " A `,
}

func TestOddFieldCostsOnlyItself(t *testing.T) {
	for field, want := range oddFields {
		doc, err := ParseJSON([]byte(`{"odd": ` + field + `, "list": [` + field + `,1e2], "count": 7}`))
		if err != nil || Text(doc.Get("odd")) != want || Number(doc.Get("list.1")) != 100 || Number(doc.Get("count")) != 7 {
			t.Errorf("%q: got %s, %v", field, doc.Raw, err)
		}
	}
}

func TestBrokenStructureIsNotJSON(t *testing.T) {
	for _, body := range []string{"", " ", "NaN\n", "\"a\rb\"", "<html>", "[ERROR]", `{"a": 1`, `{"a": "b`, `{"a": "b\`, `{a: 1}`, `{"a": 1} 2`} {
		if doc, err := ParseJSON([]byte(body)); err == nil {
			t.Errorf("%q gave %s", body, doc.Raw)
		}
	}
}

func FuzzMendLeavesJSONAlone(f *testing.F) {
	for field := range oddFields {
		f.Add([]byte(`{"a": [` + field + `]}`))
	}
	f.Add([]byte(`{"a\\": [-1.5e+3, "NaN\\\"\u00e9", true, null]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if mended := mend(body); json.Valid(body) && !bytes.Equal(mended, body) || !bytes.Equal(mend(mended), mended) {
			t.Errorf("%q became %q", body, mended)
		}
	})
}
