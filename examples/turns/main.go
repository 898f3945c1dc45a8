// Turns resumes two coroutines by hand, one after the other, until both have ended. It needs no loop.
package main

import (
	"fmt"
	"io"
	"log"
	"os"

	"github.com/axle/axle/coro"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	set := coro.Open()
	defer set.Close()

	count := func(from, to int) coro.ID {
		return set.New(func() {
			for n := from; n <= to; n++ {
				fmt.Fprintf(out, "coroutine %d: %d\n", set.Running(), n)
				set.Yield()
			}
		})
	}
	ids := []coro.ID{count(1, 3), count(101, 105)}

	for set.Len() > 0 {
		for _, id := range ids {
			// Resuming one that has ended does nothing.
			if err := set.Resume(id); err != nil {
				return err
			}
		}
	}
	return nil
}
