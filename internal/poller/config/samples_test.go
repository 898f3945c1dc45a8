package config

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/internal/poller/probers"
	"github.com/axle/axle/internal/poller/setting"
)

// sample returns the path of a file of other projects that is kept outside the repository.
func sample(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("AXLE_SAMPLES")
	if dir == "" {
		dir = filepath.Join("..", "..", "..", "..", "shared", "samples")
	}
	path := filepath.Join(dir, name)
	if !setting.Exists(path) {
		t.Skipf("no %s: set AXLE_SAMPLES to a folder that holds it", name)
	}
	return path
}

func TestBlackboxExporterFilesLoad(t *testing.T) {
	for name, unsupported := range map[string][]string{
		"blackbox-default.yml": {"http_3xx"},
		"blackbox-example.yml": {
			"http_json_cel_match",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := Load(sample(t, name), probers.Table)
			if err != nil {
				t.Fatal(err)
			}
			t.Log(c.Warnings)
			for _, module := range slices.Sorted(maps.Keys(c.Modules)) {
				want := slices.Contains(unsupported, module)
				warned := strings.Contains(c.Warnings.Error(), `module "`+module+`" needs`)
				if got := c.Modules[module].Disabled != ""; got != want || warned != want {
					t.Errorf("%s: unsupported %t and warned %t, want %t", module, got, warned, want)
				}
			}
			steps := reflect.ValueOf(c.Modules["postgresql"].Kind).Elem().FieldByName("Steps")
			if got := steps.Index(0).FieldByName("Send").String(); got != "\x00\x00\x00\x08\x04\xd2\x16\x2f" {
				t.Errorf("binary send = %q", got)
			}
			for _, secret := range []string{"mysecret", "Bearer token", "secret_token", ": client_secret"} {
				if strings.Contains(string(c.Redacted()), secret) {
					t.Errorf("the redacted form shows %q", secret)
				}
			}
		})
	}
}
