package port_test

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

func echoDatagram(e port.Event) bool {
	if e.Kind == port.Read {
		_, _ = e.Port.WriteToAddrPort(e.Port.Data(), e.From) // The test misses it if it is lost.
	}
	return false
}

// inbox is a listener that keeps its datagrams.
type inbox struct {
	*port.Port
	rig    *rig
	events []port.Event
	data   []string
}

func (r *rig) inbox(network, address string, o port.Options) *inbox {
	r.Helper()
	in := &inbox{rig: r}
	in.Port = r.listen(network, address, func(e port.Event) bool {
		if e.Kind == port.Read {
			in.events, in.data = append(in.events, e), append(in.data, string(e.Port.Data()))
		}
		return false
	}, o)
	r.must(in.SetReceiving(true))
	return in
}

func (in *inbox) next() (string, port.Event) {
	in.rig.Helper()
	in.rig.until("a datagram", func() bool { return len(in.data) > 0 })
	data, e := in.data[0], in.events[0]
	in.data, in.events = in.data[1:], in.events[1:]
	return data, e
}

func (in *inbox) sendTo(text string, to netip.AddrPort) {
	in.rig.Helper()
	_, err := in.WriteToAddrPort([]byte(text), to)
	in.rig.must(err)
}

// pingLoopback pings both loopback addresses, through a socket of the given type.
func pingLoopback(t *testing.T, wantType int) {
	r := newRig(t)
	for _, c := range []struct {
		network        string
		to             netip.Addr
		request, reply string
	}{{"icmp4", loopback4, "\x08", "\x00"}, {"icmp6", loopback6, "\x80", "\x81"}} {
		var socketType int
		in := r.inbox(c.network, "", port.Options{TTL: 9, Control: control(func(fd int) {
			socketType, _ = unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
		})})
		if _, ok := in.LocalAddr().(*net.IPAddr); !ok || socketType != wantType {
			t.Errorf("%s has a socket of type %d at %#v, want type %d", c.network, socketType, in.LocalAddr(), wantType)
		}
		_, err := in.WriteToAddrPort([]byte("short"), netip.AddrPortFrom(c.to, 0))
		r.wantWords(err, "at least 8 bytes")

		const tail = "\x00\x07payload" // from the sequence number on
		in.sendTo(c.request+"\x00\x00\x00id"+tail, netip.AddrPortFrom(c.to, 80))
		if wantType == unix.SOCK_RAW {
			if data, e := in.next(); data[:1] != c.request || e.TTL != 9 {
				t.Errorf("the request was heard as %q, with TTL %d", data, e.TTL)
			}
		}
		if data, e := in.next(); data[:1] != c.reply || data[6:] != tail || e.From != netip.AddrPortFrom(c.to, 0) || e.TTL != 64 {
			t.Errorf("the reply is %q, from %v, with TTL %d", data, e.From, e.TTL)
		}
	}
}

func TestPingThroughARawSocket(t *testing.T) {
	if testserver.InNamespace(t) != nil {
		pingLoopback(t, unix.SOCK_RAW)
	}
}

func TestPingAsAnOrdinaryUser(t *testing.T) {
	if ns := testserver.InNamespace(t); ns != nil {
		ns.AllowPingSockets()
		ns.DropRoot()
		pingLoopback(t, unix.SOCK_DGRAM)
	}
}

func TestPingWithoutPermissionNamesBothRemedies(t *testing.T) {
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	ns.DropRoot()
	leaktest.Check(t)
	r := newRig(t)
	for _, network := range []string{"icmp4", "icmp6"} {
		_, err := port.Listen(r.loop, network, "", nil, port.Options{})
		r.wantErr("listening", err, os.ErrPermission)
		r.wantWords(err, "net.ipv4.ping_group_range")
		r.wantWords(err, "CAP_NET_RAW")
	}
}

func TestDamagedICMPMessageIsNotHeard(t *testing.T) {
	if testserver.InNamespace(t) == nil {
		return
	}
	r := newRig(t)
	in := r.inbox("icmp4", "127.0.0.1", port.Options{})
	raw, err := net.Dial("ip4:icmp", "127.0.0.1")
	r.must(err)
	r.own(raw)
	r.send(raw, "\x00\x00\x00\x00\x00\x00\x00\x01")
	r.send(raw, "\x00\x00\xff\xfd\x00\x00\x00\x02")
	if data, _ := in.next(); data[7] != 2 {
		t.Errorf("heard %q", data)
	}
}

func TestUnsentDatagramIsReportedAndThePortGoesOn(t *testing.T) {
	if testserver.InNamespace(t) == nil {
		return
	}
	r, nowhere := newRig(t), netip.MustParseAddrPort("10.9.9.9:9")
	unsent := 0
	in := r.inbox("udp4", ":0", port.Options{OnUnsent: func(b []byte, to netip.AddrPort, err error) {
		r.wantErr("sending", err, unix.ENETUNREACH)
		unsent++
		if string(b) != "lost" || to != nowhere {
			t.Errorf("%q was not sent to %v", b, to)
		}
	}})
	const count, every = 100, 20 // so that failures fall at various places in a batch
	for i := range count {
		if i%every == 0 {
			in.sendTo("lost", nowhere)
		}
		in.sendTo(strconv.Itoa(i), netip.AddrPortFrom(loopback4, in.LocalAddr().(*net.UDPAddr).AddrPort().Port()))
	}
	for i := range count {
		if data, e := in.next(); data != strconv.Itoa(i) || e.TTL != 64 {
			t.Fatalf("datagram %d is %q, with TTL %d", i, data, e.TTL)
		}
	}
	if unsent != count/every || in.Dropped() != 0 || in.Queued() != 0 {
		t.Errorf("%d were unsent and %d dropped, and %d bytes are queued", unsent, in.Dropped(), in.Queued())
	}
}

func TestMulticastAndBroadcastCrossACable(t *testing.T) {
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	drivertest.Veth(ns)
	r := newRig(t)
	_, err := port.Listen(r.loop, "udp", "239.1.2.3:7000", nil, port.Options{})
	r.wantWords(err, "option Interface must say where")

	for _, c := range []struct{ listen, through, to string }{
		{"239.1.2.3:7000", "far", "239.1.2.3:7000"},
		{"[ff15::3]:7000", "far", "[ff15::3]:7000"},
		{"[ff12::3%far]:7001", "", "[ff12::3]:7001"},
		{"0.0.0.0:7002", "", "10.9.0.255:7002"},
	} {
		member := r.inbox("udp", c.listen, port.Options{Interface: c.through})
		r.inbox("udp", ":0", port.Options{Interface: "near", TTL: 3}).sendTo("who is there?", netip.MustParseAddrPort(c.to))
		if data, e := member.next(); data != "who is there?" || e.TTL != 3 || member.LocalAddr().String() != c.listen {
			t.Errorf("%v heard %q with TTL %d", member.LocalAddr(), data, e.TTL)
		}
	}
}

func TestUnixgramListenerAnswersPackageNet(t *testing.T) {
	r, folder := newRig(t), t.TempDir()
	at, from := &net.UnixAddr{Net: "unixgram", Name: filepath.Join(folder, "s")}, &net.UnixAddr{Name: filepath.Join(folder, "c")}
	in := r.inbox("unixgram", at.Name, port.Options{})
	named, err := net.DialUnix("unixgram", from, at)
	r.must(err)
	r.own(named)
	r.send(named, "question")
	data, e := in.next()
	if data != "question" || e.From.Addr().Zone() != from.Name || *in.LocalAddr().(*net.UnixAddr) != *at {
		t.Errorf("%v heard %q from %v", in.LocalAddr(), data, e.From)
	}
	in.sendTo("answer", e.From)
	r.expect(named, "answer")

	r.send(r.netDial(at), "from nobody")
	_, e = in.next()
	_, err = in.WriteToAddrPort(nil, e.From)
	r.wantWords(err, "invalid destination")
	in.Abort()
	_, err = os.Stat(at.Name)
	r.wantErr("looking for the socket's file", err, os.ErrNotExist)
}
