package http1_test

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// patience bounds every wait for something that must happen.
const patience = time.Minute

// rig is a real loop that runs on a goroutine of its own until the test ends.
type rig struct {
	t    testing.TB
	loop *axle.Loop
	log  lockedText
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t}
	r.loop = must(axle.New(axle.Options{SlowTurn: -1, Logger: slog.New(slog.NewTextHandler(&r.log, nil))}))
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.loop.Run(context.Background()); err != nil {
			t.Errorf("Run: %v", err)
		}
		if err := r.loop.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	t.Cleanup(func() {
		r.loop.Stop()
		running.Wait()
	})
	return r
}

func (r *rig) call(fn func()) {
	if err := r.loop.Call(context.Background(), fn); err != nil {
		panic(err)
	}
}

// run calls fn in a coroutine, and waits for it.
func (r *rig) run(fn func(c *coro.Co)) {
	done := make(chan struct{})
	r.call(func() {
		coro.Spawn(r.loop, func(c *coro.Co) error {
			defer close(done)
			return c.Within(patience, func() error { fn(c); return nil })
		})
	})
	<-done
}

func (r *rig) listen(network, address string, h http.Handler, o http1.ServerOptions) (s *http1.Server, addr string) {
	r.call(func() {
		s = must(http1.Serve(r.loop, network, address, h, o))
		addr = s.Addr().String()
	})
	return s, addr
}

func (r *rig) serve(h http.HandlerFunc, o http1.ServerOptions) string {
	_, addr := r.listen("tcp", "127.0.0.1:0", h, o)
	return addr
}

func (r *rig) client(o http1.TransportOptions) *http.Client {
	return &http.Client{Transport: http1.NewTransport(r.loop, o)}
}

// socketPath returns a path that is short enough for a unix socket. Those use up no TCP ports, however long a fuzzer runs.
func socketPath(t testing.TB) string {
	dir := must(os.MkdirTemp("", "http1"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

// peer is a client that sends raw bytes.
type peer struct {
	net.Conn
	t testing.TB
	r *bufio.Reader
}

func dial(t testing.TB, addr, text string) *peer {
	conn := must(net.Dial("tcp", addr))
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	p := &peer{Conn: conn, t: t, r: bufio.NewReaderSize(conn, 64)}
	p.send(text)
	return p
}

func (p *peer) send(text string) { must(io.WriteString(p, text)) }

// expect reads a response.
func (p *peer) expect(status int, body string) http.Header {
	p.t.Helper()
	response, err := http.ReadResponse(p.r, nil)
	if err != nil {
		p.t.Fatalf("no response: %v", err)
	}
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status || string(got) != body {
		p.t.Fatalf("got %d %.100q, %v; want %d %.100q", response.StatusCode, got, err, status, body)
	}
	if response.Close {
		response.Header.Set("Connection", "close")
	}
	return response.Header
}

func (p *peer) expectEnd() {
	p.t.Helper()
	if rest, err := io.ReadAll(p.r); err != nil || len(rest) > 0 {
		p.t.Fatalf("got %.100q, %v; want the end of the stream", rest, err)
	}
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: h\r\n\r\n" }

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

// fetch returns the body of the answer to a request.
func fetch(client *http.Client, req *http.Request) (string, error) {
	response, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func do(client *http.Client, req *http.Request) *http.Response {
	response, err := client.Do(req)
	if err != nil {
		panic(err)
	}
	return response
}

func newGet(url string) *http.Request { return must(http.NewRequest(http.MethodGet, url, nil)) }

func wantBody(t testing.TB, client *http.Client, req *http.Request, want string) {
	t.Helper()
	if got, err := fetch(client, req); err != nil || got != want {
		t.Errorf("%s %s: got %.100q, %v; want %.100q", req.Method, req.URL, got, err, want)
	}
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
