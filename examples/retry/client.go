package main

import (
	"fmt"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

const (
	attemptTimeout = 2 * time.Second
	firstBackoff   = 100 * time.Millisecond
	maxBackoff     = 5 * time.Second
	patience       = time.Minute // for all attempts together
)

// client makes one deposit at a time.
type client struct {
	address string
	serial  int // of the latest deposit
}

// deposit returns the new balance. After an error the deposit may or may not
// have been made.
func (k *client) deposit(c *coro.Co, amount int) (balance int, err error) {
	k.serial++
	err = c.Within(patience, func() error {
		for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
			failure := c.Within(attemptTimeout, func() (err error) {
				balance, err = k.attempt(c, amount)
				return err
			})
			if failure == nil {
				return nil
			}
			// Chance comes from the loop, so that a simulation can replay it.
			jitter := time.Duration(c.Loop().Rand().Int64N(int64(backoff / 2)))
			if err := c.Sleep(backoff - jitter); err != nil {
				return fmt.Errorf("deposit %d: %w; the last attempt: %w", k.serial, err, failure)
			}
		}
	})
	return balance, err
}

func (k *client) attempt(c *coro.Co, amount int) (balance int, err error) {
	conn, err := stream.Dial(c, "tcp", k.address, port.Options{})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if _, err := fmt.Fprintln(conn, k.serial, amount); err != nil {
		return 0, err
	}
	err = scanLine(conn, &balance)
	return balance, err
}
