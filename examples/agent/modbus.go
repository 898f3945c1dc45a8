package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

const (
	readHoldingRegisters = 3
	exception            = 0x80 // is added to the function's number in a refusal
)

// bus is a Modbus connection or a serial line, on which units take turns.
type bus struct {
	network, address string
	options          port.Options
	turn             *coro.Semaphore
	conn             *stream.Conn // nil until it is needed
	transaction      uint16
}

func newBus(d device) *bus {
	line := port.Serial{Baud: d.Baud, Parity: port.EvenParity}
	if d.NoParity {
		line = port.Serial{Baud: d.Baud, StopBits: 2} // as Modbus prescribes
	}
	return &bus{
		network: d.Network, address: d.Address, turn: coro.NewSemaphore(1),
		options: port.Options{Serial: line},
	}
}

func (b *bus) close() {
	if b.conn != nil {
		b.conn.Abort()
		b.conn = nil
	}
}

// read returns a unit's first holding register. After any failure it starts
// afresh, which drops half an answer, and finds a device that was plugged back in.
func (b *bus) read(c *coro.Co, unit byte) (value int, err error) {
	if err := b.turn.Acquire(c); err != nil {
		return 0, err
	}
	defer b.turn.Release()
	err = c.Within(timeout, func() (err error) {
		if b.conn == nil {
			b.conn, err = stream.Dial(c, b.network, b.address, b.options)
			if err != nil {
				return err
			}
		}
		value, err = b.ask(b.conn, unit)
		return err
	})
	if err != nil {
		b.close()
	}
	return value, err
}

func (b *bus) ask(conn *stream.Conn, unit byte) (int, error) {
	b.transaction++
	if _, err := conn.Write(b.frame(unit, readHoldingRegisters, 0, 0, 0, 1)); err != nil {
		return 0, err
	}
	// A refusal is shorter than an answer, and its function says which has come.
	header := 6
	if b.network == "serial" {
		header = 0
	}
	start, err := conn.Peek(header + 3)
	if err != nil {
		return 0, err
	}
	if start[header+1]&exception != 0 {
		return 0, fmt.Errorf("unit %d refuses with exception %d", unit, start[header+2])
	}
	answer := make([]byte, len(b.frame(unit, readHoldingRegisters, 2, 0, 0)))
	if _, err := io.ReadFull(conn, answer); err != nil {
		return 0, err
	}
	value := answer[header+3:][:2]
	if !bytes.Equal(answer, b.frame(unit, readHoldingRegisters, 2, value[0], value[1])) {
		return 0, fmt.Errorf("unit %d: the answer is damaged, or to another question: % x", unit, answer)
	}
	return int(binary.BigEndian.Uint16(value)), nil
}

// frame wraps a message, for a serial line in a checksum and for TCP in a header.
func (b *bus) frame(message ...byte) []byte {
	if b.network == "serial" {
		return binary.LittleEndian.AppendUint16(message, crc(message))
	}
	header := binary.BigEndian.AppendUint16(nil, b.transaction)
	return append(append(header, 0, 0, 0, byte(len(message))), message...)
}

func crc(message []byte) uint16 {
	sum := uint16(0xffff)
	for _, b := range message {
		sum ^= uint16(b)
		for range 8 {
			sum = sum>>1 ^ 0xa001*(sum&1)
		}
	}
	return sum
}
