package http1_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
)

func Example() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()

	visits := 0 // Only the loop touches it, so it needs no lock.
	mux := http.NewServeMux()
	mux.HandleFunc("GET /hello/{name}", func(w http.ResponseWriter, r *http.Request) {
		if err := http1.Co(r).Sleep(time.Millisecond); err != nil {
			return // The client has left.
		}
		visits++
		fmt.Fprintf(w, "hello %s, you are visitor %d\n", r.PathValue("name"), visits)
	})
	server, err := http1.Serve(loop, "tcp", "127.0.0.1:0", mux, http1.ServerOptions{})
	if err != nil {
		log.Panic(err)
	}

	client := &http.Client{Transport: http1.NewTransport(loop, http1.TransportOptions{}), Timeout: time.Minute}
	coro.Spawn(loop, func(c *coro.Co) error {
		defer loop.Stop()
		response, err := client.Get("http://" + server.Addr().String() + "/hello/loop")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		fmt.Print(string(text))
		return server.Shutdown(c)
	})
	if err := loop.Run(context.Background()); err != nil {
		log.Panic(err)
	}
	// Output: hello loop, you are visitor 1
}
