package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// sample returns the path of a file of other projects that is kept outside the repository.
func sample(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("AXLE_SAMPLES")
	path := filepath.Join(dir, name)
	if dir == "" || !setting.Exists(path) {
		t.Skipf("no %s: set AXLE_SAMPLES to a folder that holds it", name)
	}
	return path
}

func TestBlackboxExporterFilesLoad(t *testing.T) {
	for _, name := range []string{"blackbox-default.yml", "blackbox-example.yml"} {
		t.Run(name, func(t *testing.T) {
			c, err := Load(sample(t, name), probers.Table)
			if err != nil {
				t.Fatal(err)
			}
			t.Log(c.Warnings)
			for _, m := range c.Modules {
				if m.Disabled != "" {
					t.Errorf("module %s %s", m.Name, m.Disabled)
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
