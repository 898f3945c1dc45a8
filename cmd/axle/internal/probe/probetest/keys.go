package probetest

import (
	"reflect"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/setting"
)

// Keys returns the type of every key that can be reached from the settings, by its path, such as "tls_config.ca_file".
// Lists, and mappings with names of the user's choice, add nothing to a path.
func Keys(settings any) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	addKeys(keys, "", reflect.TypeOf(settings))
	return keys
}

func addKeys(keys map[string]reflect.Type, prefix string, t reflect.Type) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[promconfig.Headers]():
		addKeys(keys, prefix, reflect.TypeFor[promconfig.Header]())
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		addKeys(keys, prefix, t.Elem())
	case kind == reflect.Struct:
		if open, ok := reflect.TypeAssert[setting.Open](reflect.New(t)); ok {
			for _, key := range open.OtherKeys() {
				keys[prefix+key] = reflect.TypeFor[any]()
			}
		}
		for key, index := range setting.Fields(t) {
			keys[prefix+key] = t.FieldByIndex(index).Type
			addKeys(keys, prefix+key+".", keys[prefix+key])
		}
	}
}
