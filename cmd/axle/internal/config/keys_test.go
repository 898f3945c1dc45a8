package config_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

var update = flag.Bool("update", false, "add new keys to testdata/keys.txt")

// presentKeys returns the path of every key of the configuration, and of the file of --cluster.config.file.
func presentKeys() map[string]bool {
	blocks := map[string]any{"file": config.Config{}, "cluster": cluster.Access{}}
	keys := map[string]bool{}
	for name, newKind := range probers.Table {
		blocks["file.modules."+name], keys["file.modules."+name] = newKind(), true
	}
	for _, kind := range discovery.Kinds {
		blocks["file.checks."+kind.Key], keys["file.checks."+kind.Key] = kind.New().Settings(), true
	}
	for block, settings := range blocks {
		for path := range probetest.Keys(settings) {
			keys[block+"."+path] = true
		}
	}
	return keys
}

// Many keys are those of prometheus/common, so an upgrade of it can add or remove one.
// Each line of the listing is the path of a block, a colon, and its keys.
func TestKeysAreKeptForGood(t *testing.T) {
	const path = "testdata/keys.txt"
	listing, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	present, pinned := presentKeys(), map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		block, names, _ := strings.Cut(line, ":")
		for name := range strings.FieldsSeq(names) {
			pinned[block+"."+name] = true
			if !present[block+"."+name] {
				t.Errorf("%s has lost the key %s", block, name)
			}
		}
	}
	for key := range present {
		if !pinned[key] && !*update {
			t.Errorf("%s is not pinned; run this test with -update", key)
		}
	}
	if *update && !t.Failed() {
		probetest.WriteFile(t, path, listingOf(present))
	}
}

func listingOf(keys map[string]bool) (listing string) {
	blocks := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		dot := strings.LastIndex(key, ".")
		blocks[key[:dot]] += " " + key[dot+1:]
	}
	for _, block := range slices.Sorted(maps.Keys(blocks)) {
		listing += block + ":" + blocks[block] + "\n"
	}
	return listing
}
