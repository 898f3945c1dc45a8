package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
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

	netHTTPPeer  = "`net/http`"
	fastHTTPPeer = "fasthttp, with its own API"
	greeting     = "Hello, world\n"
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
	register(smallGetRow(100, 1), smallGetRow(5000, 1.05),
		servingRow("browser", "Serve a GET with a browser's twelve header fields", browserGet, 1, 1.7),
		servingRow("pipelined", "Serve small GETs, pipelined 16 deep", smallGet, 16, 4))
	register(row{
		id: "net/http/idle", work: "Memory for an idle keep-alive connection", unit: asBytes, slices: 1,
		ours: idleMemory(http1Server), peers: []peer{{netHTTPPeer, 3, idleMemory(netHTTPServer)}},
	}, getRow("new", false), getRow("kept", true))
}

func smallGetRow(connections int, fastHTTPTarget float64) row {
	return row{
		id: fmt.Sprint("net/http/serve/", connections), work: "Serve a small GET through an `http.Handler`, " + connectionCount(connections),
		pinned: true, ours: echo(http1Server, connections),
		peers: []peer{{netHTTPPeer, 1.7, echo(netHTTPServer, connections)}, {fastHTTPPeer, fastHTTPTarget, echo(fastHTTPServer, connections)}},
	}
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

// browserGet has the twelve fields that a browser sends for a script.
var browserGet = []byte(strings.ReplaceAll(`GET /static/app.js?v=3 HTTP/1.1
Host: 127.0.0.1
Connection: keep-alive
sec-ch-ua-platform: "Linux"
User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36
sec-ch-ua-mobile: ?0
Accept: */*
Sec-Fetch-Site: same-origin
Sec-Fetch-Mode: no-cors
Sec-Fetch-Dest: script
Referer: http://127.0.0.1/
Accept-Encoding: gzip, deflate, br, zstd
Accept-Language: en-GB,en;q=0.9

`, "\n", "\r\n"))

// getting sends so many requests at once. It takes no answer to be split, as none of the servers splits one.
func getting(request []byte, depth int) dialogue {
	requests, status, ending := bytes.Repeat(request, depth), []byte("HTTP/1.1 200 OK\r\n"), []byte("\r\n\r\n"+greeting)
	return dialogue{
		ask: func(int) []byte { return requests },
		judge: func(c *caller, answers []byte) (bool, error) {
			for rest := answers; len(rest) > 0; {
				head, after, found := bytes.Cut(rest, ending)
				if !found || !bytes.HasPrefix(head, status) || len(c.due) == 0 {
					return false, fmt.Errorf("the answer is %q", answers)
				}
				rest, c.due = after, c.due[len(request):]
			}
			return len(c.due) == 0, nil
		},
	}
}

// serving measures the server's CPU time for one of the requests that come so many at once, on 100 connections.
func serving(s echoServer, request []byte, depth int) side {
	return func(b *bench) func() sample {
		const connections = 100
		p, l := s.loadedWith(b, connections, getting(request, depth))
		slice := l.measure(b, p, echoesInSlice(b, connections)/min(depth, 4))
		return func() sample {
			measured := slice()
			measured.Cost /= float64(depth)
			measured.Rate *= float64(depth)
			return measured
		}
	}
}

func servingRow(id, work string, request []byte, depth int, target float64) row {
	return row{
		id: "net/http/serve/" + id, work: work + ", 100 connections", pinned: true, ours: serving(http1Server, request, depth),
		peers: []peer{{netHTTPPeer, target, serving(netHTTPServer, request, depth)}, {fastHTTPPeer, 0, serving(fastHTTPServer, request, depth)}},
	}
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
