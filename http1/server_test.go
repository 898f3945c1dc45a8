package http1_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
)

var defaults http1.ServerOptions

func TestHandlersShareStateAndWaitTogether(t *testing.T) {
	const clients = 100
	var gate coro.Chan[struct{}]
	arrived := 0
	mux := http.NewServeMux()
	mux.HandleFunc("GET /wait/{name}", func(w http.ResponseWriter, r *http.Request) {
		arrived++
		if arrived == clients {
			gate.Close()
		}
		_, _ = gate.Receive(http1.Co(r))
		fmt.Fprint(w, r.PathValue("name"), " of ", arrived)
	})
	addr := newRig(t).serve(mux.ServeHTTP, defaults)
	var peers []*peer
	for i := range clients {
		peers = append(peers, dial(t, addr, get(fmt.Sprint("/wait/", i))))
	}
	for i, p := range peers {
		p.expect(200, fmt.Sprint(i, " of ", clients))
	}
}

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		_ = http1.Co(r).Sleep(must(time.ParseDuration(r.URL.Path[1:])))
		fmt.Fprint(w, r.URL.Path)
	}, defaults)
	p := dial(t, addr, get("/20ms")+get("/0s")+get("/1ms"))
	p.expect(200, "/20ms")
	p.expect(200, "/0s")
	p.expect(200, "/1ms")
}

func TestRequestKnowsItsConnection(t *testing.T) {
	config := testserver.ServerTLS()
	config.NextProtos = []string{"h2"}
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Proto, " ", r.TLS.NegotiatedProtocol, " ", r.Context().Value(http.LocalAddrContextKey), " ", strings.Split(r.RemoteAddr, ":")[0])
	}, http1.ServerOptions{TLS: config})
	transport := &http.Transport{TLSClientConfig: testserver.ClientTLS(), ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	wantBody(t, &http.Client{Transport: transport}, newGet("https://"+addr), "HTTP/1.1 http/1.1 "+addr+" 127.0.0.1")
}

func TestFlushSendsWhileTheHandlerWaits(t *testing.T) {
	var gate coro.Chan[struct{}]
	r := newRig(t)
	addr := r.serve(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, "one")
		w.(http.Flusher).Flush()
		_, _ = gate.Receive(http1.Co(req))
		fmt.Fprint(w, "two")
	}, defaults)
	response := do(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, newGet("http://"+addr))
	defer response.Body.Close()
	start := make([]byte, 3)
	must(io.ReadFull(response.Body, start))
	r.call(gate.Close)
	if got := string(start) + string(must(io.ReadAll(response.Body))); got != "onetwo" {
		t.Error(got)
	}
}

func TestContinueIsSentWhenTheBodyIsRead(t *testing.T) {
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) { must(io.Copy(w, r.Body)) }, defaults)
	p := dial(t, addr, "PUT / HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	p.expect(100, "")
	p.send("ab")
	p.expect(200, "ab")
}

func TestClientThatLeavesEndsContextAndWaits(t *testing.T) {
	waiting, causes := make(chan bool, 1), make(chan error, 3)
	addr := newRig(t).serve(func(_ http.ResponseWriter, r *http.Request) {
		must(io.ReadAll(r.Body))
		derived, cancel := context.WithCancel(r.Context())
		defer cancel()
		waiting <- true
		causes <- http1.Co(r).Sleep(time.Hour)
		causes <- r.Context().Err()
		causes <- context.Cause(derived)
	}, defaults)
	for _, request := range []string{get("/"), "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\na"} {
		for _, how := range []string{"early", "late", "reset"} {
			p := dial(t, addr, request)
			if how != "early" {
				receive(t, waiting)
			}
			if how == "reset" {
				_ = p.Conn.(*net.TCPConn).SetLinger(0)
			}
			p.Close()
			if how == "early" {
				receive(t, waiting)
			}
			for range cap(causes) {
				if err := receive(t, causes); !errors.Is(err, context.Canceled) {
					t.Errorf("%s: got %v", how, err)
				}
			}
		}
	}
}

func TestClientThatEndsItsStreamGetsALongResponse(t *testing.T) {
	long := strings.Repeat("x", 16<<20)
	addr := newRig(t).serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(long)) }, defaults)
	p := dial(t, addr, get("/"))
	_ = p.Conn.(*net.TCPConn).CloseWrite()
	p.expect(200, long)
	p.expectEnd()
}

func TestEndlessAnswerToHeadLeavesTheLoopFree(t *testing.T) {
	ended := make(chan error, 1)
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodHead {
			hello(w, r)
			return
		}
		_, err := io.Copy(w, endless{})
		ended <- err
	}, defaults)
	p := dial(t, addr, "HEAD / HTTP/1.1\r\nHost: h\r\n\r\n")
	must(p.r.ReadString('\n'))
	dial(t, addr, get("/")).expect(200, "hello")
	p.Close()
	if receive(t, ended) == nil {
		t.Error("the copy ended without an error")
	}
}

type endless struct{}

func (endless) Read(b []byte) (int, error) { return len(b), nil }

func TestNothingOfARequestOutlivesItsHandler(t *testing.T) {
	var old struct {
		w http.ResponseWriter
		r *http.Request
	}
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		if old.w != nil {
			_, writeErr := old.w.Write([]byte("stale"))
			_, readErr := old.r.Body.Read(make([]byte, 1))
			fmt.Fprint(w, writeErr != nil, errors.Is(readErr, http.ErrBodyReadAfterClose), http1.Co(old.r) == nil, old.r.Context().Err() != nil)
		}
		old.w, old.r = w, r
	}, defaults)
	const request = "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\na"
	p := dial(t, addr, request+request)
	p.expect(200, "")
	p.expect(200, "true true true true")
	if http1.Co(newGet("http://h/")) != nil {
		t.Error("a request that was not served has a coroutine")
	}
}

func TestOtherGoroutinesAreRefused(t *testing.T) {
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		var writeErr, readErr error
		var other sync.WaitGroup
		other.Go(func() {
			_, writeErr = w.Write([]byte("x"))
			_, readErr = r.Body.Read(make([]byte, 1))
		})
		other.Wait()
		fmt.Fprint(w, writeErr, "; ", readErr)
	}, defaults)
	const refusal = "axle: the caller is not a coroutine of the loop"
	dial(t, addr, "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\na").expect(200, refusal+"; "+refusal)
}

// The body that net/http makes holds a mutex while it waits.
func TestSecondReaderOfABodyDoesNotHangTheLoop(t *testing.T) {
	r := newRig(t)
	addr := r.serve(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodGet {
			hello(w, req)
			return
		}
		coro.Spawn(r.loop, func(*coro.Co) error { _, _ = io.ReadAll(req.Body); return nil })
		_ = http1.Co(req).Yield()
		_, err := io.ReadAll(req.Body)
		fmt.Fprint(w, err)
	}, defaults)
	p := dial(t, addr, "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\n")
	p.expect(200, "axle: another coroutine is already waiting to do that")
	p.expectEnd()
	dial(t, addr, get("/")).expect(200, "hello")
}

func TestPanicCostsOneConnection(t *testing.T) {
	r := newRig(t)
	addr := r.serve(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/panic":
			panic("the reason")
		case "/abort":
			panic(http.ErrAbortHandler)
		case "/cancel":
			http1.Co(req).Cancel(nil)
		}
		hello(w, req)
	}, defaults)
	other := dial(t, addr, get("/"))
	other.expect(200, "hello")
	dial(t, addr, get("/panic")).expectEnd()
	dial(t, addr, get("/abort")).expectEnd()
	dial(t, addr, get("/cancel")).expect(200, "hello")
	other.send(get("/"))
	other.expect(200, "hello")
	if log := r.log.String(); strings.Count(log, "a handler panicked") != 1 || !strings.Contains(log, "the reason") || !strings.Contains(log, "server_test.go") {
		t.Errorf("the log is %s", log)
	}
}

func TestHijackedConnectionOutlivesHandlerAndServer(t *testing.T) {
	r := newRig(t)
	server, addr := r.listen("tcp", "127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if _, after := w.Write([]byte("x")); err != nil || !errors.Is(after, http.ErrHijacked) {
			t.Errorf("Hijack: %v, then Write: %v", err, after)
		}
		coro.Spawn(r.loop, func(*coro.Co) error {
			defer conn.Close()
			_, err := io.Copy(conn, struct{ io.Reader }{buffered})
			return err
		})
	}), defaults)
	p := dial(t, addr, get("/")+"early\n")
	lines := must(p.r.ReadString('\n'))
	r.run(func(c *coro.Co) {
		if err := server.Shutdown(c); err != nil {
			t.Error(err)
		}
	})
	p.send("late\n")
	_ = p.Conn.(*net.TCPConn).CloseWrite()
	lines += string(must(io.ReadAll(p.r)))
	if lines != "early\nlate\n" {
		t.Errorf("got %q", lines)
	}
}

func TestDeadlinesOfResponseController(t *testing.T) {
	errs := make(chan error, 1)
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		control, soon := http.NewResponseController(w), time.Now().Add(20*time.Millisecond)
		var err error
		switch r.URL.Path {
		case "/read":
			_ = control.SetReadDeadline(soon)
			_, err = io.ReadAll(r.Body)
		case "/write":
			_ = control.SetWriteDeadline(soon)
			_, err = io.Copy(w, endless{})
		case "/unused":
			_ = control.SetReadDeadline(time.Now())
			return
		}
		errs <- err
	}, defaults)
	p := dial(t, addr, get("/unused"))
	p.expect(200, "")
	for _, request := range []string{"PUT /read HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\n", get("/write")} {
		p.send(request)
		if err := receive(t, errs); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q: got %v", request, err)
		}
		p = dial(t, addr, "")
	}
}

func TestShutdownWaitsForRequestsUnderWay(t *testing.T) {
	var gate coro.Chan[struct{}]
	var server *http1.Server
	entered := make(chan error, 1)
	r := newRig(t)
	server, addr := r.listen("tcp", "127.0.0.1:0", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/slow" {
			entered <- server.Shutdown(http1.Co(req))
			_, _ = gate.Receive(http1.Co(req))
		}
		hello(w, req)
	}), defaults)
	r.call(func() {}) // so that the handler sees server
	idle, busy := dial(t, addr, get("/")), dial(t, addr, get("/slow"))
	idle.expect(200, "hello")
	if err := receive(t, entered); err == nil || !strings.Contains(err.Error(), "its own server") {
		t.Errorf("Shutdown from a handler: %v", err)
	}
	done := make(chan error, 1)
	go r.run(func(c *coro.Co) { done <- server.Shutdown(c) })
	idle.expectEnd()
	if conn, err := net.Dial("tcp", addr); err == nil || len(done) > 0 {
		t.Fatalf("dialled %v, and Shutdown has returned: %t", conn, len(done) > 0)
	}
	r.call(gate.Close)
	if header := busy.expect(200, "hello"); header.Get("Connection") != "close" {
		t.Error(header)
	}
	if err := receive(t, done); err != nil {
		t.Error(err)
	}
}

func TestShutdownThatRunsOutOfTimeCancelsHandlers(t *testing.T) {
	events := make(chan error, 2)
	r := newRig(t)
	server, addr := r.listen("tcp", "127.0.0.1:0", http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		events <- nil
		events <- http1.Co(req).Sleep(time.Hour)
	}), defaults)
	dial(t, addr, get("/"))
	_ = receive(t, events)
	r.run(func(c *coro.Co) {
		if err := c.Within(time.Millisecond, func() error { return server.Shutdown(c) }); !errors.Is(err, context.DeadlineExceeded) {
			t.Error(err)
		}
	})
	if err := receive(t, events); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestServeNamesWhatIsWrong(t *testing.T) {
	r := newRig(t)
	r.call(func() {
		for want, o := range map[string]http1.ServerOptions{"MaxHeaderBytes is -1": {MaxHeaderBytes: -1}, "needs Certificates": {TLS: new(tls.Config)}} {
			if _, err := http1.Serve(r.loop, "tcp", "127.0.0.1:0", http.NotFoundHandler(), o); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		if _, err := http1.Serve(r.loop, "udp", "127.0.0.1:0", http.NotFoundHandler(), defaults); err == nil {
			t.Error("HTTP is served on UDP")
		}
	})
}

func TestReverseProxyRunsOnTheLoop(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := fmt.Sprint(must(io.Copy(io.Discard, r.Body)))
		w.Header().Set("Content-Length", fmt.Sprint(len(n)))
		fmt.Fprint(w, n)
	}))
	defer origin.Close()
	r := newRig(t)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(origin.URL)))
	proxy.Transport = http1.NewTransport(r.loop, http1.TransportOptions{})
	addr := r.serve(proxy.ServeHTTP, defaults)
	wantBody(t, origin.Client(), must(http.NewRequest(http.MethodPut, "http://"+addr, io.LimitReader(endless{}, 3<<20))), fmt.Sprint(3<<20))
}
