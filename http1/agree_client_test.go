package http1_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
)

// clients are this package's transport and net/http's, before a server that sends raw bytes.
type clients struct {
	rig          *rig
	listener     net.Listener
	ours, theirs interface {
		http.RoundTripper
		CloseIdleConnections()
	}
}

func newClients(t testing.TB) *clients {
	log.SetOutput(io.Discard) // net/http logs what follows a response
	t.Cleanup(func() { log.SetOutput(os.Stderr) })
	path := socketPath(t)
	c := &clients{rig: newRig(t), listener: must(net.Listen("unix", path))}
	t.Cleanup(func() { c.listener.Close() })
	c.ours = http1.NewTransport(c.rig.loop, http1.TransportOptions{
		MaxHeaderBytes: 64 << 10,
		Route:          func(*http.Request) (http1.Route, error) { return http1.Route{Network: "unix", Address: path}, nil },
	})
	c.theirs = &http.Transport{
		MaxResponseHeaderBytes: 64 << 10,
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", path) },
	}
	return c
}

// answer has the server answer one request with raw, in pieces of that size, while ask runs.
func (c *clients) answer(raw string, piece int, ask func()) {
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() {
		conn := must(c.listener.Accept())
		defer conn.Close()
		must(http.ReadRequest(bufio.NewReader(conn)))
		for part := range slices.Chunk([]byte(raw), piece) {
			_, _ = conn.Write(part) // The client may have heard enough.
		}
	})
	ask()
}

func describeAnswer(transport http.RoundTripper, method string) string {
	r, err := transport.RoundTrip(must(http.NewRequest(method, "http://h/", nil)))
	if err != nil {
		return "an error"
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	_, writable := r.Body.(io.Writer)
	return fmt.Sprintf("%q %q %q %d %q close:%t gzip:%t writable:%t %q whole:%t %q",
		r.Proto, r.Status, r.Header, r.ContentLength, r.TransferEncoding, r.Close, r.Uncompressed, writable, body, err == nil, r.Trailer)
}

func (c *clients) compare(t testing.TB, method, raw string, piece int) {
	t.Helper()
	var ours, theirs string
	c.answer(raw, piece, func() {
		c.rig.run(func(*coro.Co) {
			ours = describeAnswer(c.ours, method)
			c.ours.CloseIdleConnections()
		})
	})
	c.answer(raw, 1<<20, func() {
		theirs = describeAnswer(c.theirs, method)
		c.theirs.CloseIdleConnections()
	})
	if ours != theirs {
		t.Errorf("%s answered with %.300q in pieces of %d\n   http1: %.600s\nnet/http: %.600s", method, raw, piece, ours, theirs)
	}
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(io.WriteString(w, text))
	_ = w.Close()
	return b.String()
}

func rawResponses() []string {
	const ok, chunked = "HTTP/1.1 200 OK\n", "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n"
	responses := []string{
		"", "\n", "H", "SSH-2.0-OpenSSH\n", "HTTP/1.1 200\n\n", "HTTP/1.1  200  Fine \n\nrest", "HTTP/1.1 20 OK\n\n", "HTTP/1.1 -20 OK\n\n",
		"HTTP/1.1 099 Low\nContent-Length: 1\n\na", "HTTP/1.0 200 OK\n\nto the end", "HTTP/1.0 200 OK\nConnection: keep-alive\nContent-Length: 1\n\na",
		"HTTP/2.0 200 OK\n\n", "HTTP/0.9 200 OK\n\na", "ICY 200 OK\n\n", ok, ok + "A: b", ok + "\nto the end", ok + "A b: c\nD : e\n\n", ok + "A\n\n",
		ok + " A: b\n\n", ok + "A: b\n c\nA: d\nPragma: no-cache\n\n", ok + "A: \x00\n\n", ok + "Connection: close\nContent-Length: 0\n\n",
		ok + "Content-Length: 3\n\nabc", ok + "Content-Length: 3\n\nab", ok + "Content-Length: 3\n\nabcd", ok + "Content-Length: 0\n\n" + ok + "\n",
		ok + "Content-Length: x\n\n", ok + "Content-Length: 1\nContent-Length: 2\n\nab", ok + "Content-Length: 1\nContent-Length: 1\n\na",
		ok + "Content-Length: 300000\n\n" + strings.Repeat("a", 300000), ok + "A: " + strings.Repeat("a", 60<<10) + "\n\n",
		ok + "A: " + strings.Repeat("a", 80<<10) + "\n\n", ok + "Transfer-Encoding: gzip\n\n", "HTTP/1.0 200 OK\nTransfer-Encoding: chunked\n\n0\n\n",
		chunked + "\n1\na\n2;x\nbc\n0\n\n", chunked + "Content-Length: 9\n\n1\na\n0\n\n", chunked + "\n1\na\n", chunked + "\n2\na", chunked + "\nq\n",
		chunked + "Trailer: X, Z\n\n1\na\n0\nX: 1\nY: 2\n\n", chunked + "\n0\nY: 2\n", chunked + "\n0\n", chunked + "Trailer: Trailer\n\n0\n\n",
		"HTTP/1.1 204 No Content\nContent-Length: 2\n\nab", "HTTP/1.1 304 Not Modified\nTransfer-Encoding: chunked\n\n0\n\n",
		"HTTP/1.1 100 Continue\n\nHTTP/1.1 103 Early Hints\nLink: a\n\n" + ok + "\nb", "HTTP/1.1 100 Continue\n\n",
		strings.Repeat("HTTP/1.1 102 Processing\n\n", 4000) + ok + "\n", "HTTP/1.1 101 Switching\n\nrest",
		"HTTP/1.1 101 Switching\nConnection: no upgrade\nUpgrade: other\n\n",
		"HTTP/1.1 101 Switching\nConnection: Upgrade\nUpgrade: other\n\nrest", ok + "Content-Encoding: gzip\n\nplain", ok + "Content-Encoding: gzip\nContent-Length: 0\n\n",
	}
	for i, r := range responses {
		responses[i] = strings.ReplaceAll(r, "\n", "\r\n")
	}
	packed := gzipped("some text")
	head := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Encoding: GZIP\r\nContent-Length: %d\r\n\r\n", len(packed))
	return append(responses, "HTTP/1.1 200 OK\nContent-Length: 1\n\na", head+packed, head+packed[:20])
}

func TestTransportAgreesWithNetHTTP(t *testing.T) {
	c := newClients(t)
	for _, raw := range rawResponses() {
		c.compare(t, http.MethodGet, raw, 1<<20)
		c.compare(t, http.MethodGet, raw, 3+len(raw)/50)
		c.compare(t, http.MethodHead, raw, 1<<20)
	}
	t.Logf("%d responses", len(rawResponses()))
}

func FuzzTransportAgreesWithNetHTTP(f *testing.F) {
	for _, raw := range rawResponses() {
		if len(raw) < 1000 {
			f.Add(raw, false, uint8(255))
		}
	}
	c := newClients(f)
	f.Fuzz(func(t *testing.T, raw string, head bool, piece uint8) {
		method := http.MethodGet
		if head {
			method = http.MethodHead
		}
		c.compare(t, method, raw, 1+int(piece))
	})
}

func TestTransportSendsWhatNetHTTPSends(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { describe(w, r) }))
	defer server.Close()
	opaque := func(text string) io.ReadCloser { return io.NopCloser(iotest.HalfReader(strings.NewReader(text))) }
	edits := map[string]func(r *http.Request){
		"plain":      func(*http.Request) {},
		"no method":  func(r *http.Request) { r.Method = "" },
		"head":       func(r *http.Request) { r.Method = http.MethodHead },
		"close":      func(r *http.Request) { r.Close = true },
		"host":       func(r *http.Request) { r.Host = "bücher.example" },
		"escapes":    func(r *http.Request) { r.URL = must(r.URL.Parse("/a%2Fb?q=c%20d")) },
		"range":      func(r *http.Request) { r.Header.Set("Range", "bytes=0-") },
		"encoding":   func(r *http.Request) { r.Header.Set("Accept-Encoding", "br") },
		"no agent":   func(r *http.Request) { r.Header.Set("User-Agent", "") },
		"empty post": func(r *http.Request) { r.Method = http.MethodPost },
		"in memory": func(r *http.Request) {
			*r = *must(http.NewRequest(http.MethodPut, server.URL, strings.NewReader("abc")))
		},
		"long":       func(r *http.Request) { r.Body, r.ContentLength = opaque(strings.Repeat("a", 1<<20)), 1<<20 },
		"unsized":    func(r *http.Request) { r.Method, r.Body = http.MethodPost, opaque("abc") },
		"get, empty": func(r *http.Request) { r.Body = opaque("") },
		"get, body":  func(r *http.Request) { r.Body = opaque("abc") },
		"trailer":    func(r *http.Request) { r.Body, r.Trailer = opaque("abc"), http.Header{"X": {"1"}} },
		"expect":     func(r *http.Request) { r.Body, r.Header["Expect"] = opaque("abc"), []string{"100-continue"} },
		"too short":  func(r *http.Request) { r.Body, r.ContentLength = opaque("abc"), 4 },
		"no body":    func(r *http.Request) { r.ContentLength = 4 },
		"bad body":   func(r *http.Request) { r.Body = io.NopCloser(iotest.ErrReader(os.ErrInvalid)) },
		"bad method": func(r *http.Request) { r.Method = "G T" },
		"bad name":   func(r *http.Request) { r.Header["A b"] = []string{"c"} },
		"bad value":  func(r *http.Request) { r.Header.Set("A", "b\r\nC: d") },
		"bad query":  func(r *http.Request) { r.URL.RawQuery = "a\r\nb" },
		"bad scheme": func(r *http.Request) { r.URL.Scheme = "ftp" },
		"no host":    func(r *http.Request) { r.URL.Host = "" },
	}
	r := newRig(t)
	ours := r.client(http1.TransportOptions{})
	for name, edit := range edits {
		ask := func(client *http.Client) string {
			req := newGet(server.URL)
			edit(req)
			got, err := fetch(client, req)
			return fmt.Sprint(got, err != nil)
		}
		var got string
		r.run(func(*coro.Co) { got = ask(ours) })
		if want := ask(server.Client()); got != want {
			t.Errorf("%s\n   http1: %.300s\nnet/http: %.300s", name, got, want)
		}
	}
}
