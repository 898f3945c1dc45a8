package http1_test

import (
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/http1"
)

// held returns the bytes of the process's live heap and of its stacks.
func held() int {
	runtime.GC()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc + m.StackInuse)
}

// flood writes text until the server stops it or has taken limit bytes, and returns how many it took.
func flood(p *peer, text string, limit int) (sent int) {
	block := []byte(strings.Repeat(text, 1+(64<<10)/len(text)))
	for sent < limit {
		_ = p.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
		n, err := p.Write(block)
		sent += n
		if err != nil {
			break
		}
	}
	return sent
}

// The bounds include the clients, which are in the same process.
func TestRudeClientsCostBoundedMemory(t *testing.T) {
	const chunked = " HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
	chunk := "1000\r\n" + strings.Repeat("a", 0x1000) + "\r\n"
	for name, c := range map[string]struct {
		clients     int
		start, more string
		each        int
	}{
		"slow headers":           {500, "GET / HTTP/1.1\r\nA: b\r\n", "", 32 << 10},
		"endless header":         {4, "GET / HTTP/1.1\r\nA: ", "a", 1 << 20},
		"endless headers":        {4, "GET / HTTP/1.1\r\n", "A: b\r\n", 1 << 20},
		"endless body, read":     {4, "PUT /read" + chunked, chunk, 1 << 20},
		"endless body, left":     {4, "PUT /" + chunked, chunk, 1 << 20},
		"endless body, waiting":  {4, "PUT /sleep" + chunked, chunk, 1 << 20},
		"endless trailer":        {4, "PUT /read" + chunked + "0\r\n", "A: b\r\n", 1 << 20},
		"never reads":            {20, get("/endless"), "", 512 << 10},
		"pipelines, never reads": {4, "", get("/"), 1 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			var sent atomic.Int64
			addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/read":
					_, _ = io.Copy(io.Discard, r.Body)
				case "/sleep":
					_ = http1.Co(r).Sleep(time.Hour)
				case "/endless":
					for block := make([]byte, 4096); ; sent.Add(1) {
						if _, err := w.Write(block); err != nil {
							return
						}
					}
				}
				hello(w, r)
			}, http1.ServerOptions{ReadHeaderTimeout: time.Hour})
			before := held()
			for range c.clients {
				if p := dial(t, addr, c.start); c.more != "" {
					flood(p, c.more, 32<<20)
				}
			}
			eventually(t, "the handlers have stopped writing", func() bool {
				last := sent.Load()
				dial(t, addr, get("/")).expect(200, "hello")
				return sent.Load() == last
			})
			const pool = 8 << 20 // the most that a loop keeps of buffers that no port is using
			added := held() - before
			t.Logf("%d bytes for each client", added/c.clients)
			if added > c.clients*c.each+pool {
				t.Errorf("want at most %d, beside the loop's pool", c.each)
			}
		})
	}
}

func TestIdleConnectionsHoldNoBufferAndNoCoroutine(t *testing.T) {
	const clients = 5000
	r := newRig(t)
	if r.loop.Backend() == axle.Portable {
		t.Skip("this driver has goroutines of its own for each socket")
	}
	addr := r.serve(hello, defaults)
	before, goroutines := held(), runtime.NumGoroutine()
	request, answer := []byte(get("/")), make([]byte, 512)
	for i := range clients {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			t.Fatalf("connection %d: %v", i, err)
		}
		defer conn.Close()
		must(conn.Write(request))
		must(conn.Read(answer))
	}
	dial(t, addr, get("/")).expect(200, "hello")
	each, added := (held()-before)/clients, runtime.NumGoroutine()-goroutines
	t.Logf("%d bytes for each connection, and %d goroutines in all", each, added)
	if each > 2<<10 || added > 4 {
		t.Error("want at most 2 KiB and 4")
	}
}
