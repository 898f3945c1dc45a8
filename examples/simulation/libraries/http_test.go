package libraries

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/examples/simulation/replaytest"
	"github.com/axle/axle/sim"
)

func checksumServer() *http.Server {
	return &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sum := crc32.NewIEEE()
		if _, err := io.Copy(sum, r.Body); err != nil {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, r.Proto, " ", sum.Sum32())
	})}
}

// upload posts a body and checks the answer. Each caller's first is of the given size.
func upload(t *testing.T, transport *http.Transport, url, protocol string, size int) call {
	return func(ctx context.Context, id string) error {
		body := bytes.Repeat([]byte(id), 1000)
		if strings.HasSuffix(id, "-0") {
			body = bytes.Repeat([]byte(id), size/len(id))
		}
		response, err := transport.RoundTrip(must(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		got, err := io.ReadAll(response.Body)
		if want := fmt.Sprint(protocol, " ", crc32.ChecksumIEEE(body)); err == nil && string(got) != want {
			t.Errorf("upload %s: got %q, want %q", id, got, want)
		}
		return err
	}
}

func TestHTTP1(t *testing.T) {
	replaytest.Sweep(t, func(t *testing.T, w *sim.World) any {
		w.Go("server", func(_ context.Context, n *sim.Net) {
			_ = checksumServer().Serve(must(n.Listen("tcp", ":80"))) // until the run ends
		})
		return exercise(t, w, func(_ context.Context, n *sim.Net) call {
			return upload(t, &http.Transport{DialContext: n.DialContext}, "http://server/", "HTTP/1.1", 100_000)
		})
	})
}

// certificate is made inside the run, so that it is seeded and valid in the year 2000.
func certificate() (server, client *tls.Config) {
	public, private, _ := ed25519.GenerateKey(nil) // The default source cannot fail.
	template := &x509.Certificate{DNSNames: []string{"server"}, NotBefore: time.Now(), NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}, &tls.Config{RootCAs: roots}
}

func TestHTTP2OverTLSWithLargeUploads(t *testing.T) {
	replaytest.Sweep(t, func(t *testing.T, w *sim.World) any {
		server := checksumServer()
		transport := &http.Transport{ForceAttemptHTTP2: true}
		server.TLSConfig, transport.TLSClientConfig = certificate()
		w.Go("server", func(_ context.Context, n *sim.Net) {
			_ = server.ServeTLS(must(n.Listen("tcp", ":443")), "", "") // until the run ends
		})
		return exercise(t, w, func(_ context.Context, n *sim.Net) call {
			transport.DialContext = n.DialContext
			return upload(t, transport, "https://server/", "HTTP/2.0", 2<<20)
		})
	})
}
