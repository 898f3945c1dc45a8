package http1_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
)

// simulate serves h on the host "server", and runs fn on the host "client" for up to an hour.
func simulate(t *testing.T, w *sim.World, h http.HandlerFunc, o http1.ServerOptions, fn func(c *coro.Co)) {
	must(http1.Serve(w.Host("server", axle.Options{}), "tcp", ":80", h, o))
	finished := false
	coro.Spawn(w.Host("client", axle.Options{}), func(c *coro.Co) error {
		fn(c)
		finished = true
		return nil
	})
	if err := w.Run(time.Hour); err != nil || !finished {
		t.Fatalf("finished: %t, %v", finished, err)
	}
}

func wantElapsed(t *testing.T, began time.Time, want time.Duration) {
	t.Helper()
	if took := time.Since(began); took.Round(time.Second) != want {
		t.Errorf("it took %v, want %v", took, want)
	}
}

func TestServerClosesOnTimeByDefault(t *testing.T) {
	for name, c := range map[string]struct {
		first, drip string
		want        time.Duration
	}{
		"silent":             {"", "", 10 * time.Second},
		"slow header":        {"GET / HTTP/1.1\r\n", "A: b\r\n", 10 * time.Second},
		"slow second header": {get("/") + "GET / HTTP/1.1\r\n", "A: b\r\n", 10 * time.Second},
		"idle":               {get("/"), "", 2 * time.Minute},
		"idle after a POST":  {"POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\na\r\n", "", 2 * time.Minute},
		"stalled body":       {"PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\na", "", time.Minute},
		"slow body":          {"PUT / HTTP/1.1\r\nHost: h\r\nConnection: close\r\nContent-Length: 100\r\n\r\n", "a", 300 * time.Second},
		"slow handler":       {"GET /sleep HTTP/1.0\r\n\r\n", "", 10 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
				simulate(t, w, func(_ http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/sleep" {
						_ = http1.Co(r).Sleep(10 * time.Minute)
					}
					if _, err := io.ReadAll(r.Body); err != nil {
						panic(http.ErrAbortHandler)
					}
				}, defaults, func(co *coro.Co) {
					conn, began := must(stream.Dial(co, "tcp", "server:80", port.Options{})), time.Now()
					defer conn.Close()
					coro.Spawn(co.Loop(), func(co *coro.Co) error {
						for _, err := io.WriteString(conn, c.first); err == nil && co.Sleep(3*time.Second) == nil; {
							_, err = io.WriteString(conn, c.drip)
						}
						return nil
					})
					_, _ = io.ReadAll(conn)
					wantElapsed(t, began, c.want)
				})
			})
		})
	}
}

func TestClientThatNeverReadsIsDropped(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		var failure error
		simulate(t, w, func(w http.ResponseWriter, _ *http.Request) {
			defer wantElapsed(t, time.Now(), time.Minute)
			_, failure = io.Copy(w, endless{})
		}, defaults, func(c *coro.Co) {
			must(io.WriteString(must(stream.Dial(c, "tcp", "server:80", port.Options{})), get("/")))
		})
		if failure == nil {
			t.Error("the handler was not told")
		}
	})
}

func TestEachWayToLimitARequest(t *testing.T) {
	limits := map[string]func(c *coro.Co, client *http.Client, req *http.Request) error{
		"Timeout": func(_ *coro.Co, client *http.Client, req *http.Request) error {
			client.Timeout = 5 * time.Second
			_, err := fetch(client, req)
			return err
		},
		"context": func(_ *coro.Co, client *http.Client, req *http.Request) error {
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			_, err := fetch(client, req.WithContext(ctx))
			return err
		},
		"Within": func(c *coro.Co, client *http.Client, req *http.Request) error {
			return c.Within(5*time.Second, func() error { _, err := fetch(client, req); return err })
		},
	}
	for name, limit := range limits {
		for _, stage := range []string{"connect", "head", "body"} {
			t.Run(name+"/"+stage, func(t *testing.T) {
				sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
					waiting := 0
					simulate(t, w, func(w http.ResponseWriter, r *http.Request) {
						if stage == "body" {
							w.(http.Flusher).Flush()
						}
						waiting++
						_ = http1.Co(r).Sleep(10 * time.Hour)
						waiting--
					}, defaults, func(c *coro.Co) {
						if stage == "connect" {
							w.Partition("client", "server")
						}
						defer wantElapsed(t, time.Now(), 5*time.Second)
						client := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}
						if err := limit(c, client, newGet("http://server/")); !errors.Is(err, context.DeadlineExceeded) {
							t.Error(err)
						}
					})
					if waiting != 0 {
						t.Error("the connection was left open")
					}
				})
			})
		}
	}
}

func TestIdleConnectionIsKeptForItsTime(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		simulate(t, w, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) }, defaults, func(c *coro.Co) {
			client := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{})}
			var from []string
			for _, pause := range []time.Duration{0, 89 * time.Second, 89 * time.Second, 91 * time.Second} {
				_ = c.Sleep(pause)
				from = append(from, must(fetch(client, newGet("http://server/"))))
			}
			if from[0] != from[1] || from[1] != from[2] || from[2] == from[3] {
				t.Error(from)
			}
		})
	})
}

func TestServerThatTalksOnAfterItsResponseIsDropped(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		simulate(t, w, func(w http.ResponseWriter, r *http.Request) {
			defer wantElapsed(t, time.Now(), time.Second)
			conn, _, err := w.(http.Hijacker).Hijack()
			for text := "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"; err == nil && http1.Co(r).Sleep(10*time.Millisecond) == nil; {
				_, err = io.WriteString(conn, text)
			}
		}, http1.ServerOptions{TLS: testserver.ServerTLS("server")}, func(c *coro.Co) {
			transport := http1.NewTransport(c.Loop(), http1.TransportOptions{TLS: testserver.ClientTLS()})
			wantBody(t, &http.Client{Transport: transport}, newGet("https://server:80/"), "")
		})
	})
}

func TestSimulationReplays(t *testing.T) {
	var digests [2][]uint64
	for i := range digests {
		sim.Test(t, sim.Options{Seed: 1, Runs: 10}, func(t *testing.T, w *sim.World) {
			simulate(t, w, func(w http.ResponseWriter, r *http.Request) {
				for _, name := range strings.Fields("A B C D E F G H I J") {
					w.Header().Set(name, name)
				}
				_ = http.NewResponseController(w).EnableFullDuplex()
				must(io.Copy(w, r.Body))
			}, defaults, func(c *coro.Co) {
				client := &http.Client{Transport: http1.NewTransport(c.Loop(), http1.TransportOptions{}), Timeout: time.Minute}
				_ = coro.WithGroup(c, func(g *coro.Group) error {
					for n := range 8 {
						text := strings.Repeat("x", n*n*5000)
						g.Spawn(func(*coro.Co) error {
							wantBody(t, client, must(http.NewRequest(http.MethodPut, "http://server/", strings.NewReader(text))), text)
							return nil
						})
					}
					return nil
				})
			})
			digests[i] = append(digests[i], w.Digest())
		})
	}
	if fmt.Sprint(digests[0]) != fmt.Sprint(digests[1]) {
		t.Error(digests)
	}
}
