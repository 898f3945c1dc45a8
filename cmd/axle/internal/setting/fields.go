package setting

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	promconfig "github.com/prometheus/common/config"
)

var knownFields sync.Map // what Fields has returned, by type

// Fields maps the keys of a struct to the indices of its fields, those of
// inlined structs included. The caller must not change the map.
func Fields(t reflect.Type) map[string][]int {
	known, _ := knownFields.Load(t)
	if fields, ok := known.(map[string][]int); ok {
		return fields
	}
	fields := map[string][]int{}
	for f := range t.Fields() {
		if key, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" && key != "-" {
			fields[key] = f.Index
		} else if isInline(f, reflect.Struct) {
			for key, index := range Fields(f.Type) {
				fields[key] = slices.Concat(f.Index, index)
			}
		}
	}
	knownFields.Store(t, fields)
	return fields
}

func isInline(f reflect.StructField, kind reflect.Kind) bool {
	return f.Tag.Get("yaml") == ",inline" && f.Type.Kind() == kind
}

// withDefaults gives a new value its defaults, and returns it.
func withDefaults(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Struct {
		return v
	}
	for f, field := range v.Fields() {
		if f.IsExported() {
			withDefaults(field)
		}
	}
	switch self := v.Addr().Interface().(type) {
	case Defaulter:
		self.SetDefaults()
	case *promconfig.HTTPClientConfig:
		*self = promconfig.DefaultHTTPClientConfig
	}
	return v
}

// verify applies the rules of a struct, after those of the structs that it inlines.
func verify(b Block, v reflect.Value) {
	verifyInlined(b, v)
	if self, ok := reflect.TypeAssert[Verifier](v.Addr()); ok {
		self.Verify(b)
	}
	verifyPrometheus(b, v.Addr().Interface())
}

func verifyInlined(b Block, v reflect.Value) {
	for f, field := range v.Fields() {
		switch {
		case !isInline(f, reflect.Struct):
		case f.Anonymous && reflect.PointerTo(f.Type).Implements(reflect.TypeFor[Verifier]()):
			// Its own Verify is the outer struct's, or is for that one to call.
			_, b.d.tolerant = reflect.TypeAssert[Tolerant](v.Addr())
			verifyInlined(b, field)
			b.d.tolerant = false
		default:
			verify(b, field)
		}
	}
}
