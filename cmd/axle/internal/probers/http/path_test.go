package http_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

// countingNet counts the connections that are made off the loop.
type countingNet struct {
	probe.Net
	dials atomic.Int32
}

func (n *countingNet) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	n.dials.Add(1)
	return n.Net.DialContext(ctx, network, address)
}

func TestTargetMovesBetweenThePathsAsItsServerChanges(t *testing.T) {
	var offersHTTP2 atomic.Bool
	var requests atomic.Int32
	cert := testserver.NewCert(t, testserver.CertOptions{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := cert.ServerTLS()
		if offersHTTP2.Load() {
			config.NextProtos = []string{"h2"}
		}
		return config, nil
	}}
	server.StartTLS()
	defer server.Close()
	r := newRig(t)
	counter := &countingNet{Net: r.Net}
	r.On(func() { r.Net = counter })
	module := r.Module(fmt.Sprintf(`{prober: http, http: {tls_config: {ca_file: %q}}}`, cert.CAFile))
	target := r.NewTarget(probe.Request{Module: module, Target: server.URL, Timeout: probetest.Patient})
	for i, step := range []struct {
		version float64
		offLoop int32
	}{{1.1, 1}, {1.1, 0}, {1.1, 0}, {2, 1}, {2, 1}, {1.1, 1}, {1.1, 0}} {
		offersHTTP2.Store(step.version == 2)
		probetest.WantSeries(t, r.Again(target), map[string]float64{"probe_success": 1, "probe_http_version": step.version})
		if dials, sent := counter.dials.Swap(0), requests.Swap(0); dials != step.offLoop || sent != 1 {
			t.Errorf("run %d: %d requests, and %d connections off the loop", i, sent, dials)
		}
	}
	r.Probe(`{prober: http}`, probetest.Answering(t, ""))
	if counter.dials.Load() != 0 {
		t.Error("plain HTTP left the loop")
	}
}

// Go's server cannot renegotiate. OpenSSL's does when it reads "r", and sends any other input to its client.
func TestServerMayRenegotiateOnlyWithoutVerification(t *testing.T) {
	cert, r := testserver.NewCert(t, testserver.CertOptions{}), newRig(t)
	for settings, want := range map[string]probe.Reason{"insecure_skip_verify: true": probe.None, fmt.Sprintf("ca_file: %q", cert.CAFile): probe.TLS} {
		address := testserver.ClosedAddr(t)
		server := exec.CommandContext(t.Context(), testserver.Program(t, "openssl"),
			"s_server", "-accept", address, "-tls1_2", "-msg", "-cert", cert.CertFile, "-key", cert.KeyFile)
		input, _ := server.StdinPipe()
		output, _ := server.StdoutPipe()
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Wait() }) // It has been killed.
		lines := bufio.NewScanner(output)
		await := func(text string) {
			for lines.Scan() && !strings.Contains(lines.Text(), text) {
			}
		}
		await("ACCEPT")
		target := r.NewTarget(probe.Request{Module: r.Module("{prober: http, http: {enable_http2: false, tls_config: {" + settings + "}}}"), Target: "https://" + address, Timeout: probetest.Patient})
		for range 2 {
			result := make(chan probe.Result, 1)
			r.On(func() { target.Start(func(r probe.Result) { result <- r }) })
			await("GET / HTTP/1.1")
			fmt.Fprintln(input, "r")
			if want == probe.None {
				await(">>> TLS 1.2, Handshake [length 0010], Finished")
				fmt.Fprint(input, "HTTP/1.1 204 No Content\r\n\r\n")
			}
			probetest.WantReason(t, <-result, want, 0)
		}
	}
}
