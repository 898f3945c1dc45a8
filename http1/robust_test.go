package http1_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/sim"
)

// Each request is followed by another, which must be answered only if the end of the first is beyond doubt.
func TestServerKeepsRFC9112(t *testing.T) {
	const head = "POST /?write=1 HTTP/1.1\nHost: h\n"
	s := newServers(t)
	for raw, want := range map[string]string{
		head + "Transfer-Encoding: chunked\n\n0\n\n":                                      "200 200",
		head + "Transfer-Encoding: chunked\nContent-Length: 5\n\n0\n\n":                   "200",
		head + "content-length: 0\ntransfer-encoding: chunked\n\n0\n\n":                   "200",
		head + "Transfer-Encoding: gzip\n\n":                                              "400",
		head + "Transfer-Encoding: identity\n\n":                                          "400",
		head + "Transfer-Encoding: gzip, chunked\n\n0\n\n":                                "501",
		"POST /?write=1 HTTP/1.0\nConnection: keep-alive\nTransfer-Encoding: chunked\n\n": "200",
		"GET /?status=103&write=1 HTTP/1.1\nHost: h\n\n":                                  "103 200 200",
		"GET /?status=103&write=1 HTTP/1.0\nConnection: keep-alive\n\n":                   "200 200",
		"GET /?status=100&write=1 HTTP/1.0\n\n":                                           "200",
		"\n":                                                                              "200",
		"\n\n\n":                                                                          "400",
		"PUT /?write=1 HTTP/1.1\nHost: h\nContent-Length: 1\n\na\n":                       "200 200",
		"CONNECT a:443 HTTP/1.1\n\n":                                                      "400",
		"GET /" + strings.Repeat("a", 80<<10) + " HTTP/1.1\nHost: h\n\n":                  "414",
	} {
		raw = strings.ReplaceAll(raw, "\n", "\r\n") + get("/?write=1")
		for _, piece := range []int{1 << 20, 1 + len(raw)/200} {
			var statuses []string
			for _, head := range headPattern.FindAllString(s.askOurs(t, raw, piece), -1) {
				statuses = append(statuses, strings.Fields(head)[1])
			}
			if got := strings.Join(statuses, " "); got != want {
				t.Errorf("%.100q in pieces of %d: got %s, want %s", raw, piece, got, want)
			}
		}
	}
}

func TestResponseWithFaultyFramingEndsItsConnection(t *testing.T) {
	for head, wantConnections := range map[string]int{
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n":                                       1,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n":                  2,
		"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n": 2,
	} {
		r, connections := newRig(t), 0
		addr := r.serve(func(w http.ResponseWriter, _ *http.Request) {
			connections++
			conn, buffered, err := http.NewResponseController(w).Hijack()
			for ; err == nil; _, err = http.ReadRequest(buffered.Reader) {
				must(io.WriteString(conn, head))
			}
			conn.Close()
		}, defaults)
		r.run(func(*coro.Co) {
			client := r.client(http1.TransportOptions{})
			wantBody(t, client, newGet("http://"+addr), "")
			wantBody(t, client, newGet("http://"+addr), "")
			if connections != wantConnections {
				t.Errorf("%q: two requests took %d connections", head, connections)
			}
		})
	}
}

func TestHalfCloseNeverGivesAFalseSuccess(t *testing.T) {
	for name, wrap := range map[string]func(http.Handler) http.Handler{"loop": func(h http.Handler) http.Handler { return h }, "blocking": http1.Blocking} {
		waiting := make(chan bool, 1)
		addr := newRig(t).serve(wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/silent" {
				hello(w, r)
			}
			if r.URL.Path == "/flushed" {
				w.(http.Flusher).Flush()
			}
			waiting <- true
			if c := http1.Co(r); c != nil {
				_ = c.Sleep(time.Hour)
			} else {
				<-r.Context().Done()
			}
		})).ServeHTTP, defaults)
		for _, request := range []string{get("/silent"), get("/written"), get("/flushed"), "GET /flushed HTTP/1.0\r\n\r\n"} {
			p := dial(t, addr, request)
			receive(t, waiting)
			_ = p.Conn.(*net.TCPConn).CloseWrite()
			response, err := http.ReadResponse(p.r, nil)
			if err == nil {
				_, err = io.ReadAll(response.Body)
				response.Body.Close()
			}
			if err == nil {
				t.Errorf("%s: %q got a whole response from a handler that was cut short", name, request)
			}
		}
	}
}

func TestClientThatLeavesInputUnreadCancelsItsHandler(t *testing.T) {
	r, events := newRig(t), make(chan error, 2)
	addr := r.serve(func(_ http.ResponseWriter, req *http.Request) {
		events <- nil
		events <- http1.Co(req).Sleep(time.Hour)
	}, defaults)
	put := func(size int) string {
		return fmt.Sprintf("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%s", size, strings.Repeat("a", size))
	}
	for _, request := range []string{put(1), put(200 << 10), get("/") + get("/"), get("/") + "G"} {
		p := dial(t, addr, request)
		_ = receive(t, events)
		p.Close()
		if err := receive(t, events); !errors.Is(err, context.Canceled) {
			t.Errorf("%.60q: got %v", request, err)
		}
		eventually(t, "only the listener is open", func() bool { return r.loop.Stats().Ports == 1 })
	}
}

func TestClientTimeoutReplays(t *testing.T) {
	digests := map[uint64]int{}
	for range 12 {
		sim.Test(t, sim.Options{Seed: 7}, func(t *testing.T, w *sim.World) {
			w.SetFaults(sim.Faults{Latency: time.Millisecond, Split: true})
			timeouts := 0
			simulate(t, w, func(w http.ResponseWriter, r *http.Request) {
				c := http1.Co(r)
				_ = c.Sleep(time.Duration(c.Loop().Rand().IntN(3)) * time.Second)
				hello(w, r)
			}, defaults, func(c *coro.Co) {
				client := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{}), Timeout: 1500 * time.Millisecond}
				_ = coro.WithGroup(c, func(g *coro.Group) error {
					for range 20 {
						g.Spawn(func(*coro.Co) error {
							for range 3 {
								if _, err := fetch(client, newGet("http://server/")); err != nil {
									timeouts++
								}
							}
							return nil
						})
					}
					return nil
				})
			})
			if timeouts < 5 || timeouts > 40 {
				t.Errorf("%d of 60 requests timed out", timeouts)
			}
			digests[w.Digest()]++
		})
	}
	if len(digests) != 1 {
		t.Errorf("one seed gave %d histories", len(digests))
	}
}

func TestHostBeyondASCIIIsLookedUpAsNetHTTPDoes(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		showHost := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) })
		must(http1.Serve(w.Host("xn--bcher-kva.test", axle.Options{}), "tcp", ":80", showHost, defaults))
		simulate(t, w, hello, defaults, func(c *coro.Co) {
			client := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}
			wantBody(t, client, newGet("http://bücher.test/"), "xn--bcher-kva.test")
			wantBody(t, client, newGet("http://b%C3%BCcher.test:80/"), "xn--bcher-kva.test:80")
		})
	})
}

func TestWaitsEndWithTheContextOfTheRequest(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		simulate(t, w, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
			defer cancel()
			inner := r.WithContext(ctx)
			first, second := http1.Co(inner).Sleep(time.Hour), http1.Co(inner).Sleep(time.Hour)
			outer := http1.Co(r).Sleep(time.Second)
			fmt.Fprint(w, errors.Is(first, context.DeadlineExceeded), errors.Is(second, context.DeadlineExceeded), outer)
		}, defaults, func(c *coro.Co) {
			client := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}
			for range 2 { // The worker of the first request serves the second.
				began := time.Now()
				wantBody(t, client, newGet("http://server/"), "true true <nil>")
				wantElapsed(t, began, 4*time.Second)
			}
		})
	})
}

func TestResponseIsWrittenAfterTheDeadlineOfMiddleware(t *testing.T) {
	long := strings.Repeat("x", 4<<20)
	addr := newRig(t).serve(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), time.Millisecond)
		defer cancel()
		_ = http1.Co(r.WithContext(ctx)).Sleep(time.Hour)
		_, _ = io.WriteString(w, long)
	}, defaults)
	dial(t, addr, get("/")).expect(200, long)
}

func TestClosingTheLoopNeverGivesAFalseSuccess(t *testing.T) {
	r := newRig(t)
	addr := r.serve(func(_ http.ResponseWriter, req *http.Request) {
		r.loop.Stop()
		for err := error(nil); err == nil; {
			err = http1.Co(req).Yield()
		}
	}, defaults)
	if answer, _ := io.ReadAll(dial(t, addr, get("/"))); len(answer) > 0 {
		t.Errorf("a handler that was cut short answered %q", answer)
	}
}

func TestShutdownDoesNotWaitForAnIdleClientThatHasVanished(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		l := w.Host("server", axle.Options{})
		server := must(http1.Serve(l, "tcp", ":80", http.HandlerFunc(hello), defaults))
		coro.Spawn(w.Host("client", axle.Options{}), func(c *coro.Co) error {
			wantBody(t, &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}, newGet("http://server/"), "hello")
			return nil
		})
		result := errors.New("it did not return")
		coro.Spawn(l, func(c *coro.Co) error {
			_ = c.Sleep(time.Second)
			w.Partition("client", "server")
			defer wantElapsed(t, time.Now(), time.Second)
			result = server.Shutdown(c)
			return nil
		})
		if err := errors.Join(w.Run(time.Hour), result); err != nil {
			t.Error(err)
		}
	})
}
