// Gateway polls devices on two loops, shows their readings live in a browser,
// and serves them to Prometheus. On SIGTERM it says goodbye to the browsers and
// finishes the requests under way.
//
// A device is a TCP server that answers the line READ with a number on a line.
//
//	go run . -listen 127.0.0.1:8080 127.0.0.1:7001 127.0.0.1:7002
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
)

// Stopping has two steps. The server's clients have grace to finish, and what the loops then still have open has flushTime.
const grace, flushTime = 10 * time.Second, time.Second

//go:embed page.html
var page []byte

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` of the page and of /metrics")
	period := flag.Duration("period", time.Second, "the time between two readings of a device")
	flag.Parse()
	if flag.NArg() == 0 || *period <= 0 {
		log.Fatal("usage: gateway [-listen address] [-period 1s] device:port...")
	}
	if err := run(*listen, *period, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(listen string, period time.Duration, devices []string) error {
	group, err := axle.NewGroup(2, axle.Options{})
	if err != nil {
		return err
	}
	defer group.Close()
	loops := group.Loops()
	web, board := loops[0], newBoard(devices)

	for i, address := range devices {
		d := &device{address: address}
		coro.Spawn(loops[i%len(loops)], func(c *coro.Co) error {
			return d.poll(c, period, func(r reading) error {
				_, err := coro.On(c, web, func() (struct{}, error) { return struct{}{}, board.show(r) })
				return err
			})
		})
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) })
	mux.HandleFunc("GET /live", board.admit)
	mux.Handle("GET /metrics", http1.Blocking(promhttp.Handler()))
	server, err := http1.Serve(web, "tcp", listen, mux, http1.ServerOptions{MaxConnections: 10_000})
	if err != nil {
		return err
	}

	web.OnSignal(func(os.Signal) {
		coro.Spawn(web, func(c *coro.Co) error {
			defer web.Stop()
			return c.Within(grace, func() error { return server.Shutdown(c) })
		})
	}, syscall.SIGTERM, os.Interrupt)
	if err := group.Run(context.Background()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	if err := group.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	log.Print("some connections were dropped, since their peers did not answer in time")
	return nil
}
