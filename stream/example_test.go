package stream_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

func Example() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()

	server, err := stream.Serve(loop, "tcp", "127.0.0.1:0", port.Options{}, func(_ *coro.Co, conn *stream.Conn) error {
		_, err := io.Copy(conn, conn)
		return err
	})
	if err != nil {
		panic(err)
	}

	coro.Spawn(loop, func(c *coro.Co) error {
		defer server.Close()
		return c.Within(time.Minute, func() error {
			conn, err := stream.Dial(c, "tcp", server.LocalAddr().String(), port.Options{})
			if err != nil {
				return err
			}
			defer conn.Close()
			fmt.Fprintln(conn, "hello")
			line, err := bufio.NewReader(conn).ReadString('\n')
			fmt.Print(line)
			return err
		})
	})
	if err := loop.RunUntilIdle(context.Background()); err != nil {
		panic(err)
	}
	// Output: hello
}
