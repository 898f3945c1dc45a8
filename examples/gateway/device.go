package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

// answerTime is how long a device may take to connect and answer.
const answerTime = 2 * time.Second

// reading is what is known of a device: a value, or why there is none.
type reading struct {
	Device string  `json:"device"`
	Value  float64 `json:"value"`
	Error  string  `json:"error,omitempty"`
}

// device belongs to the coroutine that polls it.
type device struct {
	address string
	conn    *stream.Conn // nil while there is no connection
	lines   *bufio.Reader
}

// poll reports a reading after each period, until the loop closes.
func (d *device) poll(c *coro.Co, period time.Duration, report func(reading) error) error {
	for {
		r := reading{Device: d.address}
		err := c.Within(answerTime, func() (err error) {
			r.Value, err = d.read(c)
			return err
		})
		if err != nil {
			r.Error = err.Error()
			d.disconnect() // A late answer must not pass for the next one.
		}
		if err := report(r); err != nil {
			return err
		}
		if err := c.Sleep(period); err != nil {
			return err
		}
	}
}

func (d *device) read(c *coro.Co) (float64, error) {
	if d.conn == nil {
		conn, err := stream.Dial(c, "tcp", d.address, port.Options{WriteTimeout: answerTime})
		if err != nil {
			return 0, err
		}
		d.conn, d.lines = conn, bufio.NewReaderSize(conn, 64)
	}
	if _, err := io.WriteString(d.conn, "READ\n"); err != nil {
		return 0, err
	}
	line, err := d.lines.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(string(line)), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("the answer %q is not a number", line)
	}
	return value, nil
}

func (d *device) disconnect() {
	if d.conn != nil {
		d.conn.Close()
		d.conn = nil
	}
}
