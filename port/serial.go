package port

import (
	"cmp"

	"github.com/axle/axle/internal/driver"
)

// Serial holds the settings of a serial line, which is always put in raw mode,
// without flow control. The zero value is 9600 baud, 8 data bits, no parity and
// 1 stop bit. Any goroutine may make one.
type Serial struct {
	_ [0]func()

	// Baud is one of the standard rates, from 50 to 4,000,000; default 9600.
	Baud int
	// DataBits is from 5 to 8; default 8.
	DataBits int
	// Parity adds a check bit. A character that arrives damaged is dropped.
	Parity Parity
	// StopBits is 1 or 2; default 1.
	StopBits int
}

// Parity is the kind of check bit that follows each character on a serial line.
// Any goroutine may use it.
type Parity uint8

// The kinds of parity.
const (
	NoParity Parity = iota
	OddParity
	EvenParity
)

func (s Serial) line() driver.Line {
	return driver.Line{
		Baud: cmp.Or(s.Baud, 9600), DataBits: cmp.Or(s.DataBits, 8), StopBits: cmp.Or(s.StopBits, 1),
		Parity: driver.Parity(s.Parity),
	}
}
