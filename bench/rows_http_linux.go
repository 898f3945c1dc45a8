package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/valyala/fasthttp"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
)

const (
	http1Server    echoServer = "http1"
	netHTTPServer  echoServer = "net/http"
	fastHTTPServer echoServer = "fasthttp"

	netHTTPPeer = "`net/http`"
	greeting    = "Hello, world\n"
)

var httpServers = map[echoServer]func(addr string) error{
	http1Server:   func(addr string) error { return serveHTTP1([]string{addr}) },
	netHTTPServer: func(addr string) error { return http.ListenAndServe(addr, http.HandlerFunc(greet)) },
	fastHTTPServer: func(addr string) error {
		return fasthttp.ListenAndServe(addr, func(c *fasthttp.RequestCtx) {
			c.SetContentType("text/plain")
			c.SetBodyString(greeting)
		})
	},
}

func init() {
	programs["http1"] = serveHTTP1
	for _, n := range []int{100, 5000} {
		register(row{
			id: fmt.Sprint("net/http/serve/", n), work: "Serve a small GET through an `http.Handler`, " + connectionCount(n), pinned: true,
			ours:  echo(http1Server, n),
			peers: []peer{{netHTTPPeer, 1.7, echo(netHTTPServer, n)}, {"fasthttp, with its own API", 0.9, echo(fastHTTPServer, n)}},
		})
	}
	register(row{
		id: "net/http/idle", work: "Memory for an idle keep-alive connection", unit: asBytes, slices: 1,
		ours: idleMemory(http1Server), peers: []peer{{netHTTPPeer, 3, idleMemory(netHTTPServer)}},
	}, getRow("new", false), getRow("kept", true))
}

func getRow(connection string, keep bool) row {
	return row{
		id: "net/http/get/" + connection, work: "A GET through `http.Client` on a " + connection + " connection; 50 at a time", pinned: true,
		ours:  fetching(keep, getOnLoop),
		peers: []peer{{"`http.Transport`", 1.5, fetching(keep, getOnGoroutines)}},
	}
}

// greet names its type, so that no server has to guess it.
func greet(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, greeting) // The load sees what is missing.
}

func serveHTTP1(addrs []string) error {
	l, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	for _, addr := range addrs {
		// The other servers have no timeouts, and a side is stopped for long between its slices.
		if _, err := http1.Serve(l, "tcp", addr, http.HandlerFunc(greet), http1.ServerOptions{IdleTimeout: 100 * patience}); err != nil {
			return err
		}
	}
	return l.Run(context.Background())
}

// smallGet is what curl sends.
var smallGet = []byte("GET /hello HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: curl/8.14.1\r\nAccept: */*\r\n\r\n")

// getting takes an answer to come in one piece, as each of the servers sends it.
var getting = dialogue{
	ask: func(int) []byte { return smallGet },
	judge: func(_ *caller, answer []byte) (bool, error) {
		if !bytes.HasPrefix(answer, []byte("HTTP/1.1 200 OK\r\n")) || !bytes.HasSuffix(answer, []byte("\r\n\r\n"+greeting)) {
			return false, fmt.Errorf("the answer is %q", answer)
		}
		return true, nil
	},
}

// A getter returns a function that has each of dialsAtOnce callers run work with its client, and waits for them.
type getter func(b *bench, keep bool) func(work func(*http.Client))

// fetching measures the client's CPU time for one GET. New connections go to many addresses, as in dialling.
func fetching(keep bool, g getter) side {
	return func(b *bench) func() sample {
		number, addrs := testserver.Port(testserver.ClosedAddr(b)), make([]string, 32)
		if keep {
			addrs = addrs[:1]
		}
		urls := make([]string, len(addrs))
		for i := range addrs {
			addrs[i] = fmt.Sprintf("127.0.0.%d:%s", i+1, number)
			urls[i] = "http://" + addrs[i] + "/hello"
		}
		b.awaitListening(b.spawn("http1", addrs...), addrs[len(addrs)-1])
		together, gets := g(b, keep), b.size(1500, 100)
		return func() sample {
			var next, done atomic.Int64
			return b.cpu(func() int {
				together(func(client *http.Client) {
					for n := int(next.Add(1)); n <= gets; n = int(next.Add(1)) {
						getGreeting(b, client, urls[n%len(urls)])
						done.Add(1)
					}
				})
				return int(done.Load())
			})
		}
	}
}

func getGreeting(b *bench, client *http.Client, url string) {
	response, err := client.Get(url)
	b.check(err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || string(body) != greeting {
		b.Fatalf("the answer is %q: %v", body, err)
	}
}

func getOnGoroutines(_ *bench, keep bool) func(func(*http.Client)) {
	client := &http.Client{Transport: &http.Transport{
		DialContext:       (&net.Dialer{Timeout: dialTimeout, KeepAlive: -1}).DialContext,
		DisableKeepAlives: !keep, MaxIdleConnsPerHost: dialsAtOnce,
	}}
	return func(work func(*http.Client)) {
		var callers sync.WaitGroup
		for range dialsAtOnce {
			callers.Go(func() { work(client) })
		}
		callers.Wait()
	}
}

func getOnLoop(b *bench, keep bool) func(func(*http.Client)) {
	l, err := axle.New(axle.Options{})
	b.check(err)
	b.Cleanup(func() { l.Close() })
	client := &http.Client{Transport: http1.NewTransport(l, http1.TransportOptions{DisableKeepAlives: !keep})}
	return func(work func(*http.Client)) {
		running := dialsAtOnce
		for range dialsAtOnce {
			coro.Spawn(l, func(*coro.Co) error {
				work(client)
				running--
				if running == 0 {
					l.Stop()
				}
				return nil
			})
		}
		b.check(l.Run(context.Background()))
	}
}
