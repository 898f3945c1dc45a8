// Retry pays into an account over a network that may fail. The client tries each
// deposit until it is confirmed, and the server applies it only once. This
// program runs both on a real loop; its test runs the same code under partitions.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	l, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer l.Close()

	listener, err := new(account).serve(l, "127.0.0.1:0")
	if err != nil {
		return err
	}
	teller := client{address: listener.LocalAddr().String()}
	var failure error
	coro.Spawn(l, func(c *coro.Co) error {
		defer l.Stop()
		for _, amount := range []int{5, 20, 100} {
			var balance int
			balance, failure = teller.deposit(c, amount)
			if failure != nil {
				break
			}
			fmt.Fprintf(out, "paid in %d, balance %d\n", amount, balance)
		}
		return nil
	})
	if err := l.Run(context.Background()); err != nil {
		return err
	}
	return failure
}
