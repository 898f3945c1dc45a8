package websocket_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/websocket"
)

func serveEcho(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, websocket.Options{})
	if err != nil {
		return // Accept has answered the request.
	}
	conn.Handle(func(m websocket.Message, err error) {
		if err == nil && conn.Send(m) != nil {
			conn.Close(websocket.ClosePolicy, "you read too slowly")
		}
	})
}

func greet(c *coro.Co, url string) error {
	conn, err := websocket.Dial(c, url, websocket.Options{})
	if err != nil {
		return err
	}
	defer conn.Close(websocket.CloseNormal, "")
	if err := conn.Send(websocket.Message{Data: []byte("hello")}); err != nil {
		return err
	}
	answer, err := conn.Receive(c)
	if err != nil {
		return err
	}
	fmt.Println(string(answer.Data))
	return nil
}

func Example() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()
	server, err := http1.Serve(loop, "tcp", "127.0.0.1:0", http.HandlerFunc(serveEcho), http1.ServerOptions{})
	if err != nil {
		log.Panic(err)
	}
	coro.Spawn(loop, func(c *coro.Co) error {
		defer loop.Stop()
		if err := greet(c, "ws://"+server.Addr().String()); err != nil {
			return err
		}
		return server.Shutdown(c)
	})
	if err := loop.Run(context.Background()); err != nil {
		log.Panic(err)
	}
	// Output: hello
}
