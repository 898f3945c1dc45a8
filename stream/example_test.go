package stream_test

import (
	"bufio"
	"context"
	"errors"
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

// Cancelling a connection's coroutine ends its read, and leaves it time for a last word.
func ExampleServe_goodbye() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()

	dialogues := map[*coro.Co]bool{}
	server, err := stream.Serve(loop, "tcp", "127.0.0.1:0", port.Options{}, func(c *coro.Co, conn *stream.Conn) error {
		dialogues[c] = true
		defer delete(dialogues, c)
		loop.Stop() // A real server would be stopped by a signal.
		_, err := io.Copy(conn, conn)
		if errors.Is(err, context.Canceled) {
			_, err = fmt.Fprintln(conn, "goodbye")
		}
		return err
	})
	if err != nil {
		panic(err)
	}
	coro.Spawn(loop, func(c *coro.Co) error {
		conn, err := stream.Dial(c, "tcp", server.LocalAddr().String(), port.Options{})
		if err != nil {
			return err
		}
		defer conn.Close()
		heard, err := io.ReadAll(conn)
		fmt.Printf("%s", heard)
		return err
	})
	if err := loop.Run(context.Background()); err != nil {
		panic(err)
	}

	_ = server.Close()
	for c := range dialogues {
		c.Cancel(nil)
	}
	grace, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	err = loop.RunUntilIdle(grace)
	fmt.Println(err)
	// Output:
	// goodbye
	// <nil>
}
