package probe

import (
	"os"
	"runtime"
	"strings"
	"testing"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/internal/testserver"
)

func TestTLSSettingsAreBuiltAgainOnlyWhenAFileChanges(t *testing.T) {
	cert := testserver.NewCert(t, testserver.CertOptions{})
	settings := &promconfig.TLSConfig{CAFile: cert.CAFile, CertFile: cert.CertFile, KeyFile: cert.KeyFile}
	first, err := LoadTLS(settings)
	runtime.GC()
	if again, _ := LoadTLS(settings); err != nil || again != first {
		t.Fatalf("built twice: %v", err)
	}
	if err := os.Rename(testserver.NewCert(t, testserver.CertOptions{Untrusted: true}).CertFile, cert.CAFile); err != nil {
		t.Fatal(err)
	}
	if changed, err := LoadTLS(settings); err != nil || changed.RootCAs.Equal(first.RootCAs) {
		t.Errorf("the new file is not used: %v", err)
	}
	if err := os.Truncate(cert.CAFile, 0); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadTLS(settings); err == nil || !strings.Contains(err.Error(), cert.CAFile) {
		t.Errorf("an empty file gives %v", err)
	}
}
