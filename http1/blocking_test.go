package http1_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/sim"
)

func blocking(h http.HandlerFunc) http.HandlerFunc { return http1.Blocking(h).ServeHTTP }

func TestBlockingHandlerLeavesTheLoopFree(t *testing.T) {
	r, entered, gate, visits := newRig(t), make(chan bool), make(chan bool), 0
	mux := http.NewServeMux()
	mux.HandleFunc("/free", hello)
	mux.HandleFunc("/held", blocking(func(w http.ResponseWriter, req *http.Request) {
		entered <- true
		<-gate
		r.call(func() { visits++ })
		fmt.Fprint(w, visits, http1.Co(req) == nil)
	}))
	addr := r.serve(mux.ServeHTTP, defaults)
	held := dial(t, addr, get("/held")+get("/free"))
	receive(t, entered)
	dial(t, addr, get("/free")).expect(200, "hello")
	close(gate)
	held.expect(200, "1 true")
	held.expect(200, "hello")
}

func TestBlockingAnswersAsTheLoopDoes(t *testing.T) {
	direct, bridged := newServers(t), &servers{path: socketPath(t)}
	newRig(t).listen("unix", bridged.path, blocking(scripted), defaults)
	for _, raw := range scriptedRequests() {
		if departs(raw) || strings.Contains(raw, "write=2000&write=49") { // That one differs in the sizes of its chunks.
			continue
		}
		raw += get("/after")
		if got, want := essence(bridged.askOurs(t, raw, 1<<20)), essence(direct.askOurs(t, raw, 1<<20)); got != want {
			t.Errorf("%q\nBlocking: %.600q\n  direct: %.600q", raw, got, want)
		}
	}
}

func TestBlockingHandlerMayUseGoroutines(t *testing.T) {
	long := strings.Repeat("0123456789", 100_000)
	addr := newRig(t).serve(blocking(http.TimeoutHandler(blocking(func(w http.ResponseWriter, r *http.Request) {
		var copier sync.WaitGroup
		copier.Go(func() { must(io.Copy(w, r.Body)) })
		copier.Wait()
	}), patience, "").ServeHTTP), defaults)
	dial(t, addr, fmt.Sprintf("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%s", len(long), long)).expect(200, long)
}

func TestBlockingWorksUnderNetHTTP(t *testing.T) {
	server := httptest.NewServer(blocking(hello))
	defer server.Close()
	wantBody(t, server.Client(), newGet(server.URL), "hello")
}

func TestBlockingHandlersAreBounded(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		var answers []string
		simulate(t, w, blocking(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(40 * time.Second)
			fmt.Fprint(w, "done\n")
		}), http1.ServerOptions{MaxBlocking: 1}, func(c *coro.Co) {
			client, began := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}, time.Now()
			_ = coro.WithGroup(c, func(g *coro.Group) error {
				for range 3 {
					g.Spawn(func(*coro.Co) error {
						body, err := fetch(client, newGet("http://server/"))
						answers = append(answers, fmt.Sprint(time.Since(began).Round(time.Second), " ", body))
						return err
					})
				}
				return nil
			})
		})
		if got := strings.Join(answers, ""); got != "40s done\n1m0s too many requests are being handled\n1m20s done\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestPanicUnderBlockingCostsOneConnection(t *testing.T) {
	r := newRig(t)
	addr := r.serve(blocking(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/panic" {
			panic(fmt.Errorf("the reason: %w", axle.ErrClosed)) // as from a call to another loop
		}
		hello(w, req)
	}), http1.ServerOptions{MaxBlocking: 1})
	dial(t, addr, get("/panic")).expectEnd()
	dial(t, addr, get("/")).expect(200, "hello")
	if log := r.log.String(); !strings.Contains(log, "the reason") || !strings.Contains(log, "blocking_test.go") {
		t.Errorf("the log is %s", log)
	}
}

func TestHijackUnderBlockingGivesAConnForGoroutines(t *testing.T) {
	addr := newRig(t).serve(blocking(func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		go func() {
			defer conn.Close()
			must(io.Copy(conn, struct{ io.Reader }{buffered}))
		}()
	}), defaults)
	p := dial(t, addr, get("/")+"early\n")
	lines := must(p.r.ReadString('\n'))
	p.send("late\n")
	_ = p.Conn.(*net.TCPConn).CloseWrite()
	lines += string(must(io.ReadAll(p.r)))
	if lines != "early\nlate\n" {
		t.Errorf("got %q", lines)
	}
}

func TestWriterUnderBlockingEndsWithItsHandler(t *testing.T) {
	r, kept := newRig(t), make(chan http.ResponseWriter, 1)
	addr := r.serve(blocking(func(w http.ResponseWriter, _ *http.Request) { kept <- w }), defaults)
	dial(t, addr, get("/")).expect(200, "")
	r.call(func() {}) // The race detector does not see that the response orders this after the handler's end.
	if err := http.NewResponseController(receive(t, kept)).Flush(); err == nil {
		t.Error("a response was flushed after its end")
	}
}

func TestClosingTheLoopEndsBlockingHandlers(t *testing.T) {
	r, events := newRig(t), make(chan error, 6)
	addr := r.serve(blocking(func(w http.ResponseWriter, req *http.Request) {
		events <- nil
		var err error
		switch req.URL.Path {
		case "/wait":
			<-req.Context().Done()
			err = req.Context().Err()
		case "/write":
			_, err = io.Copy(w, endless{})
		default:
			_, err = io.ReadAll(req.Body)
		}
		events <- err
	}), defaults)
	for _, request := range []string{get("/wait"), get("/write"), "PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\n"} {
		dial(t, addr, request)
		_ = receive(t, events)
	}
	r.loop.Stop()
	for range 3 {
		if err := receive(t, events); !errors.Is(err, context.Canceled) && !errors.Is(err, net.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
	eventually(t, "no coroutine is left", func() bool { return r.loop.Stats().Coroutines == 0 })
}

func TestBlockingHandlersReplay(t *testing.T) {
	digests := map[uint64]int{}
	for range 8 {
		sim.Test(t, sim.Options{Seed: 7}, func(t *testing.T, w *sim.World) {
			simulate(t, w, blocking(func(w http.ResponseWriter, r *http.Request) {
				body := must(io.ReadAll(r.Body))
				for range 3 {
					must(w.Write(body))
					w.(http.Flusher).Flush()
				}
			}), defaults, func(c *coro.Co) {
				client := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}
				_ = coro.WithGroup(c, func(g *coro.Group) error {
					for i := range 10 {
						g.Spawn(func(*coro.Co) error {
							body := strings.Repeat("a", 1+i)
							wantBody(t, client, must(http.NewRequest(http.MethodPut, "http://server/", strings.NewReader(body))), body+body+body)
							return nil
						})
					}
					return nil
				})
			})
			digests[w.Digest()]++
		})
	}
	if len(digests) != 1 {
		t.Errorf("one seed gave %d histories", len(digests))
	}
}
