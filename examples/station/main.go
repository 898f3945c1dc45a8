// Station takes a reading every second, posts the readings to a collector in
// batches, with retries, and serves a page of how that is going. Its test runs
// the same code against a net/http collector, over a network that fails.
//
//	go run ./examples/station -collector http://127.0.0.1:9000/readings
//	curl http://127.0.0.1:8080/
package main

import (
	"context"
	"flag"
	"log"
	"runtime"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/http1"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address of the status page")
	collector := flag.String("collector", "http://127.0.0.1:9000/readings", "the URL that takes the batches")
	flag.Parse()
	log.Fatal(run(*listen, *collector))
}

func run(listen, collector string) error {
	l, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	s := start(l, time.Second, collector, func() float64 { return float64(runtime.NumGoroutine()) })
	if _, err := http1.Serve(l, "tcp", listen, s, http1.ServerOptions{}); err != nil {
		return err
	}
	return l.Run(context.Background())
}
