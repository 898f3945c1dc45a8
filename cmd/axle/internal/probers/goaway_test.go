package probers_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"

	"golang.org/x/net/http2"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/internal/testserver"
)

func TestHTTP2ServerThatGoesAwayHasClosed(t *testing.T) {
	address := probetest.Serve(t, func(conn net.Conn) {
		settings := testserver.ServerTLS()
		settings.NextProtos = []string{"h2"}
		secured := tls.Server(conn, settings)
		_, err := io.CopyN(io.Discard, secured, int64(len(http2.ClientPreface)))
		frames := http2.NewFramer(secured, secured)
		for frame := http2.Frame(nil); err == nil; frame, err = frames.ReadFrame() {
			if _, asked := frame.(*http2.HeadersFrame); asked {
				err = errors.Join(frames.WriteSettings(), frames.WriteGoAway(1, http2.ErrCodeInternal, nil), secured.CloseWrite())
				break
			}
		}
		if err == nil {
			_, _ = io.Copy(io.Discard, secured)
		}
	})
	r := newRig(t)
	for _, module := range []string{
		`{prober: http, http: {tls_config: {insecure_skip_verify: true}}}`, `{prober: redfish, redfish: {tls_config: {insecure_skip_verify: true}}}`,
	} {
		result := r.Probe(module, "https://"+address)
		probetest.WantReason(t, result, probe.Closed, result.Step)
	}
}
