package config

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// addKeys adds the path of every key that can be reached from t.
func addKeys(keys map[string]bool, path string, t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		addKeys(keys, path, t.Elem())
	case reflect.Struct:
		if t.Name() == "Headers" {
			addKeys(keys, path, t.Field(0).Type)
		}
		for key, index := range setting.Fields(t) {
			keys[path+"."+key] = true
			addKeys(keys, path+"."+key, t.FieldByIndex(index).Type)
		}
	default:
	}
}

// Many keys are those of prometheus/common, so an upgrade of it can remove one.
func TestKeysAreKeptForGood(t *testing.T) {
	keys := map[string]bool{}
	addKeys(keys, "", reflect.TypeFor[Config]())
	for name, newKind := range probers.Table {
		keys[".modules."+name] = true
		addKeys(keys, name, reflect.TypeOf(newKind()))
	}
	listing, err := os.ReadFile("testdata/keys.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths, names, _ := strings.Cut(line, ":")
		for path := range strings.SplitSeq(paths, " ") {
			for name := range strings.FieldsSeq(names) {
				if !keys[path+"."+name] {
					t.Errorf("%s has lost the key %s", path, name)
				}
			}
		}
	}
}
