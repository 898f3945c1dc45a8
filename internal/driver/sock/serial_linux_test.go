package sock

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
)

// A pseudo-terminal cannot show these flags, since it keeps neither size nor parity.
func TestSizeAndParityBecomeTheirFlags(t *testing.T) {
	for line, want := range map[driver.Line]uint32{
		{Baud: 9600, DataBits: 8, StopBits: 1}:                            unix.CS8,
		{Baud: 9600, DataBits: 7, StopBits: 1, Parity: driver.EvenParity}: unix.CS7 | unix.PARENB,
		{Baud: 9600, DataBits: 5, StopBits: 2, Parity: driver.OddParity}:  unix.CS5 | unix.PARENB | unix.PARODD | unix.CSTOPB,
	} {
		var settings unix.Termios
		makeRaw(&settings, line)
		flags := settings.Cflag
		if got := flags & (unix.CSIZE | unix.PARENB | unix.PARODD | unix.CSTOPB); got != want {
			t.Errorf("%+v gave %#o, want %#o", line, got, want)
		}
		if err := checkTaken(line, flags, flags); err != nil {
			t.Errorf("%+v: %v", line, err)
		}
		if checkTaken(line, flags, flags^unix.CSTOPB) == nil {
			t.Errorf("%+v: other stop bits were accepted", line)
		}
	}
}
