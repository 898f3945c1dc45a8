package drivertest

import (
	"syscall"

	"github.com/axle/axle/internal/driver"
)

var serialTests = []test{
	{"LineCarriesEveryByteUnchanged", lineCarriesEveryByteUnchanged},
	{"LineHoldsItsSenderUpAndLosesNothing", lineHoldsItsSenderUpAndLosesNothing},
	{"LineKeepsInputUntilItIsAskedFor", lineKeepsInputUntilItIsAskedFor},
	{"UnpluggedLineFails", unpluggedLineFails},
	{"MissingDeviceIsRefused", missingDeviceIsRefused},
}

// Cable is a serial device, with something at the far end.
type Cable struct {
	Path   string
	Far    func() (driver.Socket, error) // opens the far end, with Line
	Dials  bool                          // by Connect
	Unplug func()                        // after the far end is released
}

// Line is how both ends of a Cable are set.
var Line = driver.Line{Baud: 115200, DataBits: 8, StopBits: 1}

// line returns both ends of a serial line.
func (l *loop) line() (near, far *socket, c Cable) {
	l.Helper()
	c = l.Cable()
	near = l.connect(driver.Endpoint{Network: driver.Serial, Path: c.Path}, driver.Options{Line: Line})
	id, err := c.Far()
	l.must(err)
	far = l.add(id, driver.Serial)
	far.connecting = c.Dials
	l.until("Connected", func() bool { return !far.connecting })
	return near, far, c
}

// A terminal that is not raw would echo, wait for a line's end, or act on ^C and ^S.
func lineCarriesEveryByteUnchanged(l *loop) {
	near, far, _ := l.line()
	for b := range 256 {
		text := string([]byte{byte(b)})
		far.send(text)
		near.expect(text)
		near.send(text + text)
		far.expect(text + text)
	}
	l.until("Settled", func() bool { return l.Driver.Settled(near.id) })
}

func lineHoldsItsSenderUpAndLosesNothing(l *loop) {
	near, far, _ := l.line()
	sent := noise(200<<10, 9)
	near.start(sent)
	if !near.pending {
		l.Errorf("a line took %d bytes at once", len(sent))
	}
	far.expectBytes(sent)
}

func lineKeepsInputUntilItIsAskedFor(l *loop) {
	near, far, _ := l.line()
	talk(near, far)
	near.receive(false)
	far.send("one\n")
	far.send("two\n")
	l.idle()
	near.expect("one\ntwo\n")
}

func unpluggedLineFails(l *loop) {
	gone := []error{syscall.ENODEV, syscall.EIO}
	near, far, c := l.line()
	talk(near, far)
	far.release(false)
	c.Unplug()
	at := driver.Endpoint{Network: driver.Serial, Path: c.Path}
	l.wantError(near.end(), gone, at)
	l.wantError(near.try([]byte("anyone?")), gone, at)
}

func missingDeviceIsRefused(l *loop) {
	at := driver.Endpoint{Network: driver.Serial, Path: l.Cable().Path + "-missing"}
	l.wantError(l.connectError(at, driver.Options{Line: Line}), missing, at)
}
