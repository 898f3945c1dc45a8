package http_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// Go loads the system's roots once in a process, so this runs in one of its own.
func TestSystemsRootsAreLoadedAfterAShortageOfDescriptors(t *testing.T) {
	const marker = "AXLE_TEST_ROOTS"
	if os.Getenv(marker) == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), marker+"=1", "SSL_CERT_FILE="+testserver.NewCert(t, testserver.CertOptions{}).CAFile)
		if out, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.TLS = testserver.ServerTLS()
	server.StartTLS()
	defer server.Close()
	r := newRig(t)
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		descriptors uint64
		want        probe.Reason
	}{{0, probe.Local}, {limit.Cur, probe.None}} {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: step.descriptors, Max: limit.Max}); err != nil {
			t.Fatal(err)
		}
		probetest.WantReason(t, r.Probe(`{prober: http}`, server.URL), step.want, 0)
	}
}
