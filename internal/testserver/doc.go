// Package testserver starts real servers for tests and benchmarks, and makes
// the certificates and addresses that they need.
//
// Each server listens on 127.0.0.1, keeps its files in a temporary folder and
// ends with the test. On Linux it also ends if the test process is killed, and
// no other process can be handed its port, even while it is stopped. When the
// tests run as root, the servers run as nobody.
//
// A test whose server is not installed is skipped; with CI=true it fails.
package testserver

// T is the part of testing.TB that this package uses. Fatalf and Skipf must not
// return.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testserver: %v", err)
	}
}
