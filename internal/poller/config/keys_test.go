package config

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// keysByType adds the keys of every struct that can be reached from t.
func keysByType(d *decoder, t reflect.Type, keys map[string]string) {
	switch {
	case isScalar(t):
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice, t.Kind() == reflect.Map:
		keysByType(d, t.Elem(), keys)
	case t.Name() == "Headers":
		keysByType(d, t.Field(0).Type, keys)
	case t.Kind() == reflect.Struct && len(d.fieldsOf(t)) > 0:
		keys[t.Name()] = strings.Join(slices.Sorted(maps.Keys(d.fieldsOf(t))), " ")
		for _, index := range d.fieldsOf(t) {
			keysByType(d, t.FieldByIndex(index).Type, keys)
		}
	}
}

// Many keys are those of prometheus/common, so an upgrade of it can add or remove one.
func TestKeysAreKeptForGood(t *testing.T) {
	keys := map[string]string{}
	keysByType(newDecoder(new(report), "", 0), reflect.TypeFor[Config](), keys)
	var got []string
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		got = append(got, name+": "+keys[name])
	}
	listing, err := os.ReadFile("testdata/keys.txt")
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.Fields(string(listing)); !slices.Equal(strings.Fields(strings.Join(got, " ")), want) {
		t.Errorf("testdata/keys.txt may gain keys, and never lose one. The keys are now:\n%s", strings.Join(got, "\n"))
	}
}
