package main

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

// account takes the deposits of one client: a line with a serial number and an
// amount, which it answers with the balance.
type account struct {
	balance int
	serial  int // of the latest deposit that was applied
	repeats int // requests that were not applied
}

func (a *account) serve(l *axle.Loop, address string) (*port.Port, error) {
	o := port.Options{ReadTimeout: 10 * time.Second}
	return stream.Serve(l, "tcp", address, o, func(_ *coro.Co, conn *stream.Conn) error {
		var serial, amount int
		if err := scanLine(conn, &serial, &amount); err != nil {
			return err
		}
		// A client that missed the answer asks again, and a partition can deliver
		// a request after its successors.
		if serial > a.serial {
			a.balance, a.serial = a.balance+amount, serial
		} else {
			a.repeats++
		}
		_, err := fmt.Fprintln(conn, a.balance)
		return err
	})
}

// scanLine insists on the line's end, since half a number is a number too.
func scanLine(r io.Reader, values ...any) error {
	line, err := bufio.NewReader(r).ReadSlice('\n')
	if err != nil {
		return err
	}
	_, err = fmt.Sscanln(string(line), values...)
	return err
}
