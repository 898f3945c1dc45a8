package http1_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle/http1"
)

// scripted is a handler that does what the request's query lists, in order, and by default describes the request.
func scripted(w http.ResponseWriter, r *http.Request) {
	steps := strings.Split(r.URL.RawQuery, "&")
	for _, step := range steps[:min(len(steps), 8)] {
		verb, argument, _ := strings.Cut(step, "=")
		n, _ := strconv.ParseUint(argument, 10, 14)
		switch verb {
		case "status":
			w.WriteHeader(scriptedStatus(n))
		case "write":
			_, _ = w.Write(bytes.Repeat([]byte("x"), int(n)))
		case "length":
			w.Header().Set("Content-Length", strconv.Itoa(int(n)))
		case "set":
			field := scriptedFields[int(n)%len(scriptedFields)]
			if field[0] != "Transfer-Encoding" || r.ProtoAtLeast(1, 1) { // see TestCodingCannotKeepAnHTTP10Connection
				w.Header()[field[0]] = field[1:]
			}
		case "flush":
			w.(http.Flusher).Flush()
		case "read":
			_, _ = io.CopyN(io.Discard, r.Body, int64(n))
		case "abort":
			panic(http.ErrAbortHandler)
		default:
			describe(w, r)
		}
	}
}

func scriptedStatus(n uint64) int { return 100 + int(n+800)%900 }

var scriptedFields = [][]string{
	{"Connection", "close"}, {"Connection", "keep-alive"}, {"Content-Type", "a/b"}, {"Content-Type"}, {"Date"},
	{"Content-Encoding", "br"}, {"Transfer-Encoding", "chunked"}, {"Transfer-Encoding", "identity"}, {"Transfer-Encoding", "gzip"},
	{"Trailer", "x-sum, X-Other"}, {"X-Sum", "1"}, {http.TrailerPrefix + "X-Late", "2"}, {"X-Split", " a\r\nb: c ", "d"}, {"Bad Name", "x"},
	{"Content-Length"},
}

func describe(w io.Writer, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%q %q %q %q %q %d %q %t %q %t %q", r.Method, r.RequestURI, r.URL, r.Proto, r.Host, r.ContentLength,
		r.TransferEncoding, r.Close, r.Header, err == nil, r.Trailer)
	fmt.Fprintf(w, " %q", body)
}

// memoryConn gives net/http's server its input at once, and keeps its output. Over a socket, the reset with which that
// server ends a refusal could swallow the refusal.
type memoryConn struct {
	net.Conn
	in   io.Reader
	out  lockedText
	end  func()
	done chan struct{}
}

func (c *memoryConn) Read(b []byte) (int, error)     { return c.in.Read(b) }
func (c *memoryConn) Write(b []byte) (int, error)    { return c.out.Write(b) }
func (c *memoryConn) Close() error                   { c.end(); return nil }
func (c *memoryConn) CloseWrite() error              { c.end(); return nil }
func (*memoryConn) LocalAddr() net.Addr              { return nil }
func (*memoryConn) RemoteAddr() net.Addr             { return nil }
func (*memoryConn) SetDeadline(time.Time) error      { return nil }
func (*memoryConn) SetReadDeadline(time.Time) error  { return nil }
func (*memoryConn) SetWriteDeadline(time.Time) error { return nil }

type memoryListener chan net.Conn

func (l memoryListener) Accept() (net.Conn, error) {
	if c, ok := <-l; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l memoryListener) Close() error { close(l); return nil }
func (memoryListener) Addr() net.Addr { return nil }

// servers are this package's and net/http's, with one handler.
type servers struct {
	path   string
	theirs memoryListener

	departures int // inputs that were not compared
}

func newServers(t testing.TB) *servers {
	s := &servers{path: socketPath(t), theirs: make(memoryListener)}
	newRig(t).listen("unix", s.path, http.HandlerFunc(scripted), http1.ServerOptions{})
	server := &http.Server{Handler: http.HandlerFunc(scripted), MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(s.theirs) }()
	t.Cleanup(func() { _ = server.Close() })
	return s
}

func (s *servers) askTheirs(raw string) string {
	c := &memoryConn{in: strings.NewReader(raw), done: make(chan struct{})}
	c.end = sync.OnceFunc(func() { close(c.done) })
	s.theirs <- c
	<-c.done
	return c.out.String()
}

// askOurs sends raw in pieces of that size.
func (s *servers) askOurs(t testing.TB, raw string, piece int) string {
	conn := must(net.Dial("unix", s.path)).(*net.UnixConn)
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		for part := range slices.Chunk([]byte(raw), piece) {
			_, _ = conn.Write(part) // The server may have heard enough.
		}
		_ = conn.CloseWrite()
	})
	answer, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("%q: the connection stays open after %q", raw, answer)
	}
	return string(answer)
}

var (
	headPattern    = regexp.MustCompile(`HTTP/1\.[01] \d{3} .*\r\n(.+\r\n)*\r\n`)
	refusalPattern = regexp.MustCompile(`(?s)HTTP/1\.1 (\d{3}) [^\r]*\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n(\d{3} |Unsupported).*`)
	datePattern    = regexp.MustCompile(`Date: \w{3}, .* GMT`)
)

// essence leaves out what may differ: the order of fields, the time, the reason phrase and the words of a refusal.
func essence(answer string) string {
	answer = refusalPattern.ReplaceAllString(datePattern.ReplaceAllString(answer, "Date"), "refused with $1")
	return headPattern.ReplaceAllStringFunc(answer, func(head string) string {
		lines := strings.Split(head, "\r\n")
		name := func(line string) string { return strings.Split(line, ":")[0] }
		slices.SortStableFunc(lines[1:], func(a, b string) int { return strings.Compare(name(a), name(b)) })
		return lines[0][:len("HTTP/1.1 200")] + strings.Join(lines[1:], "|") + "\n"
	})
}

// departs reports whether raw has a request on which this server follows RFC 9112 and net/http does not.
// TestServerKeepsRFC9112 has the right answers to those.
func departs(raw string) bool {
	for afterPost := false; raw != ""; {
		trimmed := strings.TrimLeft(raw, "\r\n")
		if skipped := len(raw) - len(trimmed); skipped > 0 && (!afterPost || len(trimmed) < 4) {
			return true
		}
		source := strings.NewReader(trimmed)
		in := bufio.NewReader(source)
		rest := func() string { return trimmed[len(trimmed)-source.Len()-in.Buffered():] }
		r, err := http.ReadRequest(in)
		head := strings.ToLower(strings.TrimSuffix(trimmed, rest()))
		coded := strings.Contains(head, "\ntransfer-encoding:")
		if strings.Index(trimmed, "\n") > 64<<10 {
			return true
		}
		if err != nil {
			return coded && !strings.Contains(head, "chunked\r\n\r\n")
		}
		if coded && (r.ProtoMinor == 0 || strings.Contains(head, "\ncontent-length:")) ||
			r.Method == http.MethodConnect && !strings.Contains(head, "\nhost:") ||
			r.ProtoMinor == 0 && sendsInterim(r.URL.RawQuery) || abortsUnframed(r) {
			return true
		}
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			return false
		}
		raw, afterPost = rest(), r.Method == http.MethodPost
	}
	return false
}

// abortsUnframed reports whether a response that only the connection's end could frame may be given up. This server
// then resets the connection.
func abortsUnframed(r *http.Request) bool {
	script := r.URL.RawQuery
	return strings.Contains(script, "abort") && (r.ProtoMinor == 0 || r.Method == http.MethodConnect || strings.Contains(script, "set="))
}

func sendsInterim(script string) bool {
	return slices.ContainsFunc(strings.Split(script, "&"), func(step string) bool {
		verb, argument, _ := strings.Cut(step, "=")
		n, _ := strconv.ParseUint(argument, 10, 14)
		return verb == "status" && scriptedStatus(n) < 200 && scriptedStatus(n) != http.StatusSwitchingProtocols
	})
}

func (s *servers) compare(t testing.TB, raw string, piece int) {
	t.Helper()
	if departs(raw) {
		s.departures++
		return
	}
	if ours, theirs := essence(s.askOurs(t, raw, piece)), essence(s.askTheirs(raw)); ours != theirs {
		t.Errorf("%.300q in pieces of %d\n   http1: %.600q\nnet/http: %.600q", raw, piece, ours, theirs)
	}
}

func rawRequests() []string {
	const chunked = "POST / HTTP/1.1\nHost: h\nTransfer-Encoding: chunked\n"
	requests := []string{
		"", "\n", "\n\nGET / HTTP/1.1\nHost: h\n\n", "G", "GET /\n\n", "GET  / HTTP/1.1\nHost: h\n\n", "GET / HTTP/1.1 \nHost: h\n\n",
		"G@T / HTTP/1.1\nHost: h\n\n", "get / HTTP/1.1\nHost: h\n\n", "GET x HTTP/1.1\nHost: h\n\n", "GET /%zz HTTP/1.1\nHost: h\n\n",
		"GET /a%2Fb HTTP/1.1\nHost: h\n\n", "GET /\x00 HTTP/1.1\nHost: h\n\n", "GET /é HTTP/1.1\nHost: h\n\n", "GET * HTTP/1.1\nHost: h\n\n",
		"GET / HTTP/1.1\nHost: h\n", "GET / HTTP/1.1\nHost: h", "\x16\x03\x01\x02\x00\x01\x00\n",
		// Versions
		"GET / HTTP/1.0\n\n", "GET / HTTP/1.0\nConnection: Keep-Alive\n\n", "GET / HTTP/1.0\nConnection: close, keep-alive\n\n",
		"GET / HTTP/1.7\nHost: h\n\n", "GET / HTTP/0.9\nHost: h\n\n", "GET / HTTP/2.0\nHost: h\n\n", "GET / HTTP/1.10\nHost: h\n\n",
		"GET / http/1.1\nHost: h\n\n", "GET / HTTP/1.1\nHost: h\nConnection: close\n\n", "GET / HTTP/1.1\nHost: h\nConnection: a close\n\n",
		// Hosts
		"GET / HTTP/1.1\n\n", "GET / HTTP/1.1\nHost:\n\n", "GET / HTTP/1.1\nHost: a\nHost: b\n\n", "GET / HTTP/1.1\nHost: a b\n\n",
		"GET / HTTP/1.1\nHost: a/b\n\n", "GET / HTTP/1.1\nHost: é\n\n", "GET / HTTP/1.1\nhOsT: [::1%25lo]:80\n\n", "GET / HTTP/1.0\nHost: a@b\n\n",
		"GET http://a/ HTTP/1.1\n\n", "GET http://a/ HTTP/1.1\nHost: b\n\n", "GET http://a/ HTTP/1.1\nHost: b\"\n\n",
		"GET http://a/ HTTP/1.1\nHost: b\n c\n\n", "CONNECT a:443 HTTP/1.1\n\n", "CONNECT a:443 HTTP/1.1\nHost: <\n\n",
		// Fields
		"GET / HTTP/1.1\nHost : h\n\n", "GET / HTTP/1.1\nHost: h\nA b: c\n\n", "GET / HTTP/1.1\nHost: h\nContent-Length : 3\n\nabc",
		"GET / HTTP/1.1\nHost: h\n: c\n\n", "GET / HTTP/1.1\nHost: h\nA\n\n", "GET / HTTP/1.1\n Host: h\n\n", "GET / HTTP/1.1\nHost: h\nA: b\n\tc\n\n",
		"GET / HTTP/1.1\nHost: h\nA: \x00\n\n", "GET / HTTP/1.1\nHost: h\nA: \x7f\n\n", "GET / HTTP/1.1\nHost: h\nA: b\rc\n\n",
		"GET / HTTP/1.1\nHost: h\nA: \xff\tb\nA: c\nPragma: no-cache\n\n", "GET / HTTP/1.1\nHost: h\nÄ: b\n\n",
		"GET / HTTP/1.1\nHost: h\nA: " + strings.Repeat("a", 60<<10) + "\n\n", "GET / HTTP/1.1\nHost: h\nA: " + strings.Repeat("a", 80<<10) + "\n\n",
		"GET /" + strings.Repeat("a", 80<<10) + " HTTP/1.1\nHost: h\n\n",
		// Lengths and codings
		"POST / HTTP/1.1\nHost: h\nContent-Length: 3\n\nabc", "POST / HTTP/1.1\nHost: h\nContent-Length: 3\n\nabc\n",
		"POST / HTTP/1.1\nHost: h\nContent-Length: 3\n\nabc\n\n\n", "PUT / HTTP/1.1\nHost: h\nContent-Length: 3\n\nabc\n",
		"POST / HTTP/1.1\nHost: h\nContent-Length: 900\n\nabc", "POST / HTTP/1.1\nHost: h\nContent-Length: +3\n\nabc",
		"POST / HTTP/1.1\nHost: h\nContent-Length: -1\n\n", "POST / HTTP/1.1\nHost: h\nContent-Length:\n\n",
		"POST / HTTP/1.1\nHost: h\nContent-Length: 3\nContent-Length: 3\n\nabc", "POST / HTTP/1.1\nHost: h\nContent-Length: 3\nContent-Length: 2\n\nabc",
		"POST / HTTP/1.1\nHost: h\nContent-Length: 99999999999999999999\n\n", "POST / HTTP/1.1\nHost: h\nTransfer-Encoding: gzip\n\n",
		"POST / HTTP/1.1\nHost: h\nTransfer-Encoding: identity\n\n", "POST / HTTP/1.0\nTransfer-Encoding: chunked\nConnection: keep-alive\n\n0\n\n",
		chunked + "Transfer-Encoding: chunked\n\n0\n\n", chunked + "Content-Length: 2\n\n1\na\n0\n\n", chunked + "\n1;x=y\na\n2\nbc\n0\n\n",
		chunked + "Trailer: X\n\n1\na\n0\nX: 1\nY: 2\n\n", chunked + "\n0\nY: 2\n\n", chunked + "Trailer: Content-Length\n\n0\n\n", chunked + "\n0\nY\n\n",
		chunked + "\nz\na\n0\n\n", chunked + "\n1\nab\n0\n\n", chunked + "\nffffffffffffffffff\n", chunked + "\n0\nY: " + strings.Repeat("y", 5000) + "\n\n",
		// Expectations, and requests about the server
		"POST / HTTP/1.1\nHost: h\nExpect: 100-Continue\nContent-Length: 1\n\na", "POST / HTTP/1.0\nExpect: 100-continue\nContent-Length: 1\n\na",
		"GET / HTTP/1.1\nHost: h\nExpect: 100-continue\n\n", "GET / HTTP/1.1\nHost: h\nExpect: more\n\n", "OPTIONS * HTTP/1.1\nHost: h\n\n",
		"OPTIONS * HTTP/1.1\nHost: h\nContent-Length: 5000\n\n" + strings.Repeat("a", 5000),
		// Bodies that the handler leaves
		"POST /?write=1 HTTP/1.1\nHost: h\nContent-Length: 200000\n\n" + strings.Repeat("a", 200000),
		"POST /?write=1 HTTP/1.1\nHost: h\nContent-Length: 300000\n\n" + strings.Repeat("a", 300000),
		"POST /?write=1 HTTP/1.1\nHost: h\nTransfer-Encoding: chunked\n\n50000\n" + strings.Repeat("a", 0x50000) + "\n0\n\n",
	}
	for i, r := range requests {
		requests[i] = strings.ReplaceAll(r, "\n", "\r\n")
	}
	return append(requests, "GET / HTTP/1.1\nHost: h\n\n", "POST / HTTP/1.1\nHost: h\nTransfer-Encoding: chunked\n\n1\na\n0\n\n")
}

// scriptedRequests has each kind of request get each kind of response.
func scriptedRequests() (requests []string) {
	scripts := []string{
		"write=0", "write=2048", "write=2049", "write=2000&write=49", "write=1&flush&write=1", "flush", "write=1&set=2&status=404",
		"status=204&write=1", "status=304&write=1", "set=2&length=5&status=304", "length=5&status=204", "status=799", "status=101",
		"set=2&status=103&write=1", "status=100&describe", "length=3&write=3", "length=3&write=2", "length=3&write=4", "length=3000&write=3000",
		"read=1&write=1", "flush&describe", "describe&flush&describe", "abort", "write=1&flush&abort", "set=9&write=1&set=10", "set=10&set=9&write=1", "write=1&flush&set=11",
		"set=6&length=1&write=1", "set=7&length=1&write=1", "set=1&flush", "set=1&length=1&write=1",
	}
	for i := range scriptedFields {
		scripts = append(scripts, fmt.Sprintf("set=%d&write=5", i))
	}
	for _, script := range scripts {
		for _, form := range []string{
			"GET /?%s HTTP/1.1\r\nHost: h\r\n\r\n", "HEAD /?%s HTTP/1.1\r\nHost: h\r\n\r\n", "GET /?%s HTTP/1.0\r\n\r\n",
			"GET /?%s HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", "GET /?%s HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n",
			"PUT /?%s HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nab", "PUT /?%s HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nab",
		} {
			requests = append(requests, fmt.Sprintf(form, script))
		}
	}
	return requests
}

// Each request is also sent between two others, which shows where the server takes it to end and whether it goes on.
func TestServerAgreesWithNetHTTP(t *testing.T) {
	s := newServers(t)
	requests := slices.Concat(rawRequests(), scriptedRequests())
	for _, raw := range requests {
		s.compare(t, raw, 1<<20)
		s.compare(t, get("/before")+raw+get("/after"), 1<<20)
		s.compare(t, raw+get("/after"), 7+len(raw)/50)
	}
	t.Logf("%d requests", len(requests))
	if s.departures > 3*len(requests)/20 {
		t.Errorf("%d inputs were not compared, which is more than one in twenty", s.departures)
	}
}

// net/http hands the preface of HTTP/2 to its handler, which may take the connection over.
func TestPrefaceOfHTTP2IsRefused(t *testing.T) {
	if got := essence(newServers(t).askOurs(t, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 100)); got != "refused with 505" {
		t.Error(got)
	}
}

// net/http promises to keep this connection, though only its end can show where the body ends.
func TestCodingCannotKeepAnHTTP10Connection(t *testing.T) {
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Transfer-Encoding", "chunked")
		w.Header().Set("Content-Length", "5")
		hello(w, r)
	}, http1.ServerOptions{})
	if header := dial(t, addr, "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").expect(200, "hello"); header.Get("Connection") != "close" {
		t.Error(header)
	}
}

func FuzzServerAgreesWithNetHTTP(f *testing.F) {
	for _, raw := range slices.Concat(rawRequests(), scriptedRequests()[:140]) {
		if len(raw) < 1000 {
			f.Add(raw+get("/"), uint8(255))
		}
	}
	s := newServers(f)
	f.Fuzz(func(t *testing.T, raw string, piece uint8) {
		if len(raw) > 32<<10 || strings.Contains(raw, "PRI * HTTP/2.0") {
			t.Skip("net/http allows some KiB more than its limit, and the preface is a known difference")
		}
		s.compare(t, raw, 1+int(piece))
	})
}
