package http1_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
)

// origin is a server of net/http's that counts its connections.
type origin struct {
	*httptest.Server
	opened, closed atomic.Int32
}

func newOrigin(t *testing.T, h http.HandlerFunc) *origin {
	o := &origin{Server: httptest.NewUnstartedServer(h)}
	o.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			o.opened.Add(1)
		case http.StateClosed:
			o.closed.Add(1)
		}
	}
	o.Start()
	t.Cleanup(o.Close)
	return o
}

func TestClientFollowsRedirectsWithCookiesOnOneConnection(t *testing.T) {
	o := newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old" {
			http.SetCookie(w, &http.Cookie{Name: "a", Value: "b"})
			http.Redirect(w, r, "/new", http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, r.Header.Get("Cookie"), " ", string(must(io.ReadAll(r.Body))))
	})
	r := newRig(t)
	client := r.client(http1.TransportOptions{})
	client.Jar = must(cookiejar.New(nil))
	r.run(func(*coro.Co) {
		wantBody(t, client, must(http.NewRequest(http.MethodPost, o.URL+"/old", strings.NewReader("text"))), "a=b text")
	})
	if o.opened.Load() != 1 {
		t.Errorf("%d connections", o.opened.Load())
	}
}

func TestWhichConnectionsAreKept(t *testing.T) {
	for name, c := range map[string]struct {
		options http1.TransportOptions
		path    string
		read    bool
		want    int32
	}{
		"read to the end": {path: "/", read: true, want: 1},
		"without a body":  {path: "/empty", want: 1},
		"closed early":    {path: "/", want: 3},
		"server closes":   {path: "/close", read: true, want: 3},
		"disabled":        {options: http1.TransportOptions{DisableKeepAlives: true}, path: "/", read: true, want: 3},
	} {
		o, r := newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/close" {
				w.Header().Set("Connection", "close")
			}
			if r.URL.Path != "/empty" {
				hello(w, r)
			}
		}), newRig(t)
		client := r.client(c.options)
		r.run(func(*coro.Co) {
			for range 3 {
				response := do(client, newGet(o.URL+c.path))
				if c.read {
					must(io.ReadAll(response.Body))
				}
				response.Body.Close()
			}
			client.CloseIdleConnections()
		})
		eventually(t, name+": all are closed", func() bool { return o.opened.Load() == c.want && o.closed.Load() == c.want })
	}
}

func TestOldestIdleConnectionMakesRoom(t *testing.T) {
	origins, r := []*origin{newOrigin(t, hello), newOrigin(t, hello), newOrigin(t, hello)}, newRig(t)
	client := r.client(http1.TransportOptions{MaxIdle: 2})
	r.run(func(*coro.Co) {
		for _, i := range []int{0, 1, 2, 1, 2} {
			wantBody(t, client, newGet(origins[i].URL), "hello")
		}
	})
	eventually(t, "the oldest is closed", func() bool { return origins[0].closed.Load() == 1 })
	if origins[1].opened.Load() != 1 || origins[2].opened.Load() != 1 {
		t.Error("another was dropped")
	}
}

// The server answers a connection's first request, and hangs up on its second.
func TestOnlyWhatNetHTTPRetriesIsRetried(t *testing.T) {
	var seen atomic.Int32
	o := newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/warm" {
			return
		}
		must(io.ReadAll(r.Body))
		if seen.Add(1) == 1 {
			conn, _, _ := w.(http.Hijacker).Hijack()
			must(io.WriteString(conn, r.URL.RawQuery))
			conn.Close()
		}
	})
	post := func(body io.Reader, key string) *http.Request {
		req := must(http.NewRequest(http.MethodPost, o.URL, body))
		req.Header[key] = []string{"1"}
		return req
	}
	r := newRig(t)
	for name, c := range map[string]struct {
		request func() *http.Request
		warm    bool
		want    string
	}{
		"GET":                 {func() *http.Request { return newGet(o.URL) }, true, "2 true"},
		"GET, new connection": {func() *http.Request { return newGet(o.URL) }, false, "1 false"},
		"GET, half an answer": {func() *http.Request { return newGet(o.URL + "?HTTP") }, true, "1 false"},
		"POST":                {func() *http.Request { return post(strings.NewReader("a"), "A") }, true, "1 false"},
		"POST with a key":     {func() *http.Request { return post(strings.NewReader("a"), "Idempotency-Key") }, true, "2 true"},
		"POST, body is gone":  {func() *http.Request { return post(io.LimitReader(endless{}, 1), "Idempotency-Key") }, true, "1 false"},
	} {
		try := func(who string, client *http.Client) {
			defer client.CloseIdleConnections()
			seen.Store(0)
			if c.warm {
				wantBody(t, client, newGet(o.URL+"/warm"), "")
			}
			_, err := fetch(client, c.request())
			if got := fmt.Sprint(seen.Load(), err == nil); got != c.want {
				t.Errorf("%s, %s: requests and success are %s (%v), want %s", who, name, got, err, c.want)
			}
		}
		r.run(func(*coro.Co) { try("http1", r.client(http1.TransportOptions{})) })
		try("net/http", o.Client())
	}
}

func TestIdleConnectionThatTheServerClosesIsNotUsed(t *testing.T) {
	o, r := newOrigin(t, hello), newRig(t)
	client := r.client(http1.TransportOptions{})
	for range 2 {
		r.run(func(*coro.Co) { wantBody(t, client, must(http.NewRequest(http.MethodPost, o.URL, nil)), "hello") })
		eventually(t, "the port is counted", func() bool { r.call(func() {}); return r.loop.Stats().Ports == 1 })
		o.CloseClientConnections()
		eventually(t, "the port has closed", func() bool { r.call(func() {}); return r.loop.Stats().Ports == 0 })
	}
}

type countedBody struct {
	read, closed int
}

func (b *countedBody) Read(p []byte) (int, error) { b.read += len(p); return len(p), nil }
func (b *countedBody) Close() error               { b.closed++; return nil }

func TestEarlyAnswerEndsAnEndlessUpload(t *testing.T) {
	o, r := newOrigin(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) }), newRig(t)
	for _, expect := range []bool{false, true} {
		r.run(func(c *coro.Co) {
			body, began := new(countedBody), time.Now()
			req := must(http.NewRequest(http.MethodPut, o.URL, body))
			if expect {
				req.Header.Set("Expect", "100-continue")
			}
			wantBody(t, r.client(http1.TransportOptions{}), req, "no\n")
			for body.closed == 0 && c.Yield() == nil {
			}
			// After a second without an answer the body is sent anyway.
			if body.closed != 1 || expect && body.read > 0 && time.Since(began) < time.Second {
				t.Errorf("with Expect %t: %+v", expect, *body)
			}
		})
	}
}

func TestBodyIsClosedOnceWhateverFails(t *testing.T) {
	r := newRig(t)
	canceled, cancel := context.WithCancel(context.Background())
	cancel()
	refusing := "http://" + testserver.ClosedAddr(t)
	r.run(func(*coro.Co) {
		for want, c := range map[string]struct {
			ctx     context.Context
			url     string
			options http1.TransportOptions
		}{
			"refused":       {context.Background(), refusing, http1.TransportOptions{}},
			"canceled":      {canceled, refusing, http1.TransportOptions{}},
			"scheme":        {context.Background(), "ftp://h", http1.TransportOptions{}},
			"MaxIdle is -1": {context.Background(), refusing, http1.TransportOptions{MaxIdle: -1}},
		} {
			body := new(countedBody)
			_, err := fetch(r.client(c.options), must(http.NewRequestWithContext(c.ctx, http.MethodPut, c.url, body)))
			if err == nil || !strings.Contains(err.Error(), want) || body.closed != 1 {
				t.Errorf("got %v and %+v, want %s", err, *body, want)
			}
		}
	})
	if _, err := fetch(r.client(http1.TransportOptions{}), newGet(refusing)); err == nil || !strings.Contains(err.Error(), "not a coroutine") {
		t.Errorf("from a goroutine: %v", err)
	}
}

func TestUploadAndDownloadOverlap(t *testing.T) {
	const size = 32 << 20 // more than the kernel holds
	o, r := newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		_, _ = io.Copy(w, r.Body)
	}), newRig(t)
	r.run(func(*coro.Co) {
		response := do(r.client(http1.TransportOptions{}), must(http.NewRequest(http.MethodPost, o.URL, io.LimitReader(endless{}, size))))
		defer response.Body.Close()
		if n, err := io.Copy(io.Discard, response.Body); n != size || err != nil {
			t.Error(n, err)
		}
	})
}

func TestClosingABodyEndsAnotherCoroutinesRead(t *testing.T) {
	o, r := newOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}), newRig(t)
	r.run(func(*coro.Co) {
		response := do(r.client(http1.TransportOptions{}), newGet(o.URL))
		defer response.Body.Close()
		r.loop.Defer(func() { response.Body.Close() })
		if _, err := io.ReadAll(response.Body); err == nil || !strings.Contains(err.Error(), "closed response body") {
			t.Error(err)
		}
	})
}

func TestSwitchedConnectionIsTheCallers(t *testing.T) {
	o, r := newOrigin(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\nready ")
		fmt.Fprint(conn, must(buffered.ReadString('\n')))
	}), newRig(t)
	r.run(func(*coro.Co) {
		response := do(r.client(http1.TransportOptions{}), newGet(o.URL))
		defer response.Body.Close()
		fmt.Fprintln(response.Body.(io.Writer), "ping")
		if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "ready ping\n" {
			t.Error(line, err)
		}
	})
}

func TestTraceHearsEachStep(t *testing.T) {
	r := newRig(t)
	addr := r.serve(func(w http.ResponseWriter, r *http.Request) { must(io.Copy(w, r.Body)) }, http1.ServerOptions{TLS: testserver.ServerTLS()})
	var steps []string
	note := func(step ...any) { steps = append(steps, fmt.Sprint(step...)) }
	ctx := httptrace.WithClientTrace(context.Background(), &httptrace.ClientTrace{
		GetConn:              func(string) { note("get") },
		DNSStart:             func(i httptrace.DNSStartInfo) { note("look-up:", i.Host) },
		DNSDone:              func(i httptrace.DNSDoneInfo) { note("found:", i.Addrs[0].IP.IsLoopback()) },
		ConnectStart:         func(string, string) { note("connect") },
		ConnectDone:          func(_, to string, _ error) { note("connected:", to == addr) },
		TLSHandshakeStart:    func() { note("tls") },
		TLSHandshakeDone:     func(s tls.ConnectionState, _ error) { note("secured:", s.ServerName) },
		GotConn:              func(i httptrace.GotConnInfo) { note("reused:", i.Reused) },
		WroteHeaders:         func() { note("headers") },
		Wait100Continue:      func() { note("wait") },
		GotFirstResponseByte: func() { note("byte") },
		Got100Continue:       func() { note("continue") },
		Got1xxResponse:       func(status int, _ textproto.MIMEHeader) error { note(status); return nil },
		WroteRequest:         func(httptrace.WroteRequestInfo) { note("wrote") },
		PutIdleConn:          func(error) { note("idle") },
	})
	client, url := r.client(http1.TransportOptions{TLS: testserver.ClientTLS()}), "https://"+strings.Replace(addr, "127.0.0.1", "localhost", 1)
	r.run(func(*coro.Co) {
		wantBody(t, client, newGet(url).WithContext(ctx), "")
		req := must(http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader("a")))
		req.Header.Set("Expect", "100-continue")
		wantBody(t, client, req, "a")
	})
	want := strings.Fields(`get look-up:localhost found:true connect connected:true tls secured:localhost reused:false headers wrote byte idle
		get reused:true headers wait byte continue 100 wrote idle`)
	if !slices.Equal(steps, want) {
		t.Errorf("got  %v\nwant %v", steps, want)
	}
}

func TestRouteChangesTheAddressAndNotTheName(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.TLS.ServerName) }))
	server.TLS, server.EnableHTTP2 = testserver.ServerTLS("shop.test"), true
	server.TLS.NextProtos = []string{"h2", "http/1.1"}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	withHTTP2 := testserver.ClientTLS()
	withHTTP2.NextProtos = []string{"h2", "http/1.1"}
	r, route := newRig(t), http1.Route{Address: server.Listener.Addr().String()}
	client := r.client(http1.TransportOptions{TLS: withHTTP2, Route: func(*http.Request) (http1.Route, error) { return route, nil }})
	r.run(func(*coro.Co) {
		wantBody(t, client, newGet("https://shop.test/"), "shop.test shop.test")
		_, err := fetch(client, newGet("https://other.test/"))
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
			t.Errorf("another name on the same address: %v", err)
		}
		route.TLS = withHTTP2
		if _, err := fetch(client, newGet("https://shop.test/")); err == nil || !strings.Contains(err.Error(), `chose the protocol "h2"`) {
			t.Error(err)
		}
	})
}
