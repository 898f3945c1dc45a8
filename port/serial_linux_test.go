package port_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/port"
)

// wantWords checks that an error names its cause.
func (r *rig) wantWords(err error, words string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		r.Errorf("got error %v, want one that says %q", err, words)
	}
}

// control returns an Options.Control that calls fn.
func control(fn func(fd int)) func(string, string, syscall.RawConn) error {
	return func(_, _ string, c syscall.RawConn) error { return c.Control(func(fd uintptr) { fn(int(fd)) }) }
}

func TestSerialPortTalksAndSendsAllBeforeItCloses(t *testing.T) {
	leaktest.Check(t)
	r := newRig(t)
	far, path := drivertest.Terminal(t)
	w := r.dial("serial", path, port.Options{})
	r.must(w.SetReceiving(true))
	w.await(port.Connect)
	if a := w.RemoteAddr(); a.Network() != "serial" || a.String() != path {
		t.Errorf("the address is %s %v", a.Network(), a)
	}
	_, err := far.WriteString("\x03\r\n\x11\x13\xff")
	r.must(err)
	w.awaitData("\x03\r\n\x11\x13\xff")
	r.wantWords(w.CloseWrite(), "only a socket")

	sent := flood()[:100<<10]
	r.queue(w.Port, sent)
	r.must(w.Close())
	got := make([]byte, len(sent))
	r.async(func() (err error) {
		_, err = io.ReadFull(far, got)
		return err
	})()
	w.await(port.Close)
	if string(got) != string(sent) {
		t.Error("the far end read other bytes than were written")
	}
}

func TestSerialSettingsReachTheDevice(t *testing.T) {
	r := newRig(t)
	_, path := drivertest.Terminal(t)
	for _, c := range []struct {
		settings port.Serial
		want     uint32
	}{
		{port.Serial{}, unix.B9600},
		{port.Serial{Baud: 50, StopBits: 2}, unix.B50 | unix.CSTOPB},
		{port.Serial{Baud: 4000000}, unix.B4000000},
	} {
		var got uint32
		w := r.dial("serial", path, port.Options{Serial: c.settings, Control: control(func(fd int) {
			termios, err := unix.IoctlGetTermios(fd, unix.TCGETS)
			r.must(err)
			got = termios.Cflag & (unix.CBAUD | unix.CSTOPB | unix.PARODD)
		})})
		w.await(port.Connect)
		if got != c.want {
			t.Errorf("%+v gave the flags %#o, want %#o", c.settings, got, c.want)
		}
		w.Abort()
	}
}

func TestInputFromBeforeALineWasOpenedIsDropped(t *testing.T) {
	r := newRig(t)
	far, path := drivertest.Terminal(t)
	other, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0) // keeps the input, as a getty would
	r.must(err)
	defer other.Close()
	_, err = far.WriteString("stale\n")
	r.must(err)
	_, err = unix.Poll([]unix.PollFd{{Fd: int32(other.Fd()), Events: unix.POLLIN}}, 30_000)
	r.must(err)

	w := r.dial("serial", path, port.Options{})
	w.await(port.Connect)
	_, err = far.WriteString("fresh\n")
	r.must(err)
	r.must(w.Receive())
	w.await(port.Read)
	if string(w.Data()) != "fresh\n" {
		t.Errorf("the first answer is %q", w.Data())
	}
}

func TestUnpluggedSerialDeviceFailsItsPort(t *testing.T) {
	for name, use := range map[string]func(*rig, *port.Port){
		"reading": func(r *rig, p *port.Port) { r.must(p.Receive()) },
		"writing": func(r *rig, p *port.Port) { r.write(p, "anyone?") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			far, path := drivertest.Terminal(t)
			w := r.dial("serial", path, port.Options{HalfOpen: true})
			w.await(port.Connect)
			r.must(far.Close())
			use(r, w.Port)
			w.await(port.Failed)
			r.wantWords(w.Err(), "serial "+path)
		})
	}
}

func TestBadSettingsNameTheirCauseAndLeakNothing(t *testing.T) {
	leaktest.Check(t)
	r := newRig(t)
	_, device := drivertest.Terminal(t)
	folder := t.TempDir()
	regular := filepath.Join(folder, "regular")
	r.must(os.WriteFile(regular, nil, 0o600))
	panics := func(string, string, syscall.RawConn) error { panic("in Control") }
	for _, c := range []struct {
		network, address string
		options          port.Options
		want             string
	}{
		{"serial", device, port.Options{Serial: port.Serial{Baud: 12345}}, "12345, an unknown baud rate; the nearest are 9600 and 19200"},
		{"serial", device, port.Options{Serial: port.Serial{Baud: -1}}, "unknown baud rate"},
		{"serial", device, port.Options{Serial: port.Serial{Baud: 1 << 30}}, "unknown baud rate"},
		{"serial", device, port.Options{Serial: port.Serial{DataBits: 9}}, "DataBits is 9"},
		{"serial", device, port.Options{Serial: port.Serial{StopBits: 3}}, "StopBits is 3"},
		{"serial", device, port.Options{Serial: port.Serial{Parity: 'E'}}, "Parity is 69"},
		// A pseudo-terminal keeps neither the size of characters nor their parity.
		{"serial", device, port.Options{Serial: port.Serial{DataBits: 7}}, "does not take 7 data bits"},
		{"serial", device, port.Options{Serial: port.Serial{Parity: port.OddParity}}, "does not take the parity"},
		{"serial", device, port.Options{Serial: port.Serial{Parity: port.EvenParity}}, "does not take the parity"},
		{"serial", device, port.Options{Control: panics}, "panic: in Control"},
		{"serial", "", port.Options{}, "missing device path"},
		{"serial", regular + "-missing", port.Options{}, "-missing: open: no such file"},
		{"serial", regular, port.Options{}, "a regular file, not a serial device"},
		{"serial", folder, port.Options{}, "not a serial device"},
		{"serial", os.DevNull, port.Options{}, "not a serial device"},
		{"icmp4", "127.0.0.1", port.Options{}, "use Listen"},
		{"icmp", "127.0.0.1", port.Options{}, "unknown network"},
		{"file", device, port.Options{}, "unknown network"},
		{"unixgram", "", port.Options{}, "missing socket path"},
		{"udp", "127.0.0.1:9", port.Options{TTL: 256}, "TTL is 256"},
		{"udp", "127.0.0.1:9", port.Options{Interface: "absent0"}, `interface "absent0": no such network interface`},
		{"udp", "127.0.0.1:9", port.Options{Control: panics}, "panic: in Control"},
		{"tcp", "127.0.0.1:9", port.Options{Interface: "lo"}, "Interface is for multicast"},
	} {
		w := r.dial(c.network, c.address, c.options)
		w.await(port.Failed)
		r.wantWords(w.Err(), c.want)
	}
	for _, c := range [][3]string{
		{"serial", device, "use Dial"},
		{"icmp4", "127.0.0.1:7", "ICMP has no ports"},
		{"icmp6", "127.0.0.1", "no suitable address"},
	} {
		_, err := port.Listen(r.loop, c[0], c[1], nil, port.Options{})
		r.wantWords(err, c[2])
	}
}
