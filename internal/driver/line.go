package driver

import (
	"fmt"
	"slices"
)

// Line holds the settings of a serial line.
type Line struct {
	Baud               int
	DataBits, StopBits int
	Parity             Parity
}

// Parity is the kind of check bit that follows each character.
type Parity uint8

// The kinds of parity.
const (
	NoParity Parity = iota
	OddParity
	EvenParity
)

// Bauds are the rates that a line can have, slowest first.
var Bauds = [...]int{
	50, 75, 110, 134, 150, 200, 300, 600, 1200, 1800, 2400, 4800, 9600, 19200, 38400, 57600, 115200, 230400,
	460800, 500000, 576000, 921600, 1000000, 1152000, 1500000, 2000000, 2500000, 3000000, 3500000, 4000000,
}

// Check says which setting no line can have, if there is one.
func (l Line) Check() error {
	switch i, known := slices.BinarySearch(Bauds[:], l.Baud); {
	case !known:
		i = min(max(i, 1), len(Bauds)-1)
		return fmt.Errorf("option Serial.Baud is %d, an unknown baud rate; the nearest are %d and %d", l.Baud, Bauds[i-1], Bauds[i])
	case l.DataBits < 5 || l.DataBits > 8:
		return fmt.Errorf("option Serial.DataBits is %d; it must be from 5 to 8", l.DataBits)
	case l.StopBits < 1 || l.StopBits > 2:
		return fmt.Errorf("option Serial.StopBits is %d; it must be 1 or 2", l.StopBits)
	case l.Parity > EvenParity:
		return fmt.Errorf("option Serial.Parity is %d; it must be NoParity, OddParity or EvenParity", l.Parity)
	}
	return nil
}
