package testserver

import (
	"os"
	"os/exec"
)

// Program returns the path of an installed program, from PATH or the system's
// sbin folders. If there is none it skips the test, or under CI=true fails it.
func Program(t T, name string) string {
	t.Helper()
	for _, dir := range []string{"", "/usr/local/sbin/", "/usr/sbin/"} {
		if path, err := exec.LookPath(dir + name); err == nil {
			return path
		}
	}
	unavailable(t, name+" is not installed")
	return ""
}

func unavailable(t T, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("testserver: %s, and with CI=true that is a failure", reason)
	}
	t.Skipf("testserver: %s", reason)
}

// Slow skips a test that takes long by its nature, unless AXLE_FULL=1.
func Slow(t T) {
	t.Helper()
	if os.Getenv("AXLE_FULL") != "1" {
		t.Skipf("testserver: this test is slow; AXLE_FULL=1 runs it")
	}
}
