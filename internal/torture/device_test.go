package torture

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle/port"
)

// Only simulated hosts send to the group.
var group = netip.MustParseAddrPort("239.0.0.7:9")

func (h *host) serveDevices() {
	h.services.unixPing = fmt.Sprintf("@axle-torture-%09d-%d", h.process(), h.newID())
	listen := func(network, address string) {
		if p, err := port.Listen(h.loop, network, address, h.servePing, port.Options{}); h.offered(err) {
			h.tolerate(p.SetReceiving(true))
		}
	}
	listen("unixgram", h.services.unixPing)
	if h.virtual {
		listen("udp", group.String())
	}
}

// useDevice begins something on one of the other kinds of descriptor.
func (h *host) useDevice() {
	switch choice := h.IntN(3); {
	case choice == 0:
		h.sendDatagrams("unixgram", h.services.unixPing, "unix datagram")
	case choice == 1 && h.virtual:
		h.discover()
	case choice == 1:
		h.pingHost(netip.MustParseAddr("127.0.0.1"))
	case h.virtual:
		h.useCable()
	default:
		h.usePipe()
	}
}

// ask sends one datagram from a listener of its own, which ends after a while.
// Each host may answer it once.
func (h *host) ask(network string, question []byte, to netip.AddrPort, answers func([]byte) bool, then func(from netip.Addr)) {
	answered := map[netip.AddrPort]bool{}
	var pay func()
	p, err := port.Listen(h.loop, network, ":0", func(e port.Event) bool {
		h.calledBack("a handler")
		switch {
		case e.Kind == port.Close || e.Kind == port.Failed:
			pay()
		case e.Kind != port.Read:
		case answers(e.Port.Data()) && !answered[e.From] && e.TTL > 0:
			answered[e.From] = true
			then(e.From.Addr())
		case h.virtual: // A raw socket hears others' messages too.
			h.failf("%v answered twice or wrongly on %s, with TTL %d", e.From, network, e.TTL)
		}
		return false
	}, port.Options{})
	if err != nil {
		if !h.closing && !h.excused(err) && !errors.Is(err, os.ErrPermission) {
			h.failf("%v", err)
		}
		return
	}
	pay = h.owe("an asking listener's last event")
	h.tolerate(p.SetReceiving(true))
	must(p.WriteToAddrPort(question, to))
	h.loop.After(h.pause(), oneOf(h.dice, p.Abort, func() { p.Close() }))
}

// discover finds hosts by multicast or broadcast, and pings each.
func (h *host) discover() {
	question := pattern(h.newID(), 0, h.size(500))
	to := oneOf(h.dice, group, netip.AddrPortFrom(netip.MustParseAddr("255.255.255.255"), group.Port()))
	h.ask("udp4", question, to, func(b []byte) bool { return bytes.Equal(b, question) }, func(member netip.Addr) {
		h.saw("member found")
		h.pingHost(member)
	})
}

func (h *host) pingHost(ip netip.Addr) {
	payload := pattern(h.newID(), 0, 16+h.size(500))
	isReply := func(b []byte) bool { return b[0] == 0 && bytes.Equal(b[8:], payload) }
	h.ask("icmp4", append([]byte{0: 8, 7: 1}, payload...), netip.AddrPortFrom(ip, 0), isReply, func(from netip.Addr) {
		h.saw("echo reply")
		if from != ip {
			h.failf("%v answered for %v", from, ip)
		}
	})
}

// transfer is some bytes going one way, through a cable or a pipe.
type transfer struct {
	sent  []byte
	rough bool // harm may be done to it
}

func (x *transfer) write(h *host, open func(port.Handler) *port.Port) {
	pay := h.owe("a writer's last event")
	p := open(func(e port.Event) bool {
		h.calledBack("a handler")
		if e.Kind == port.Close || e.Kind == port.Failed {
			x.rough = x.rough || errors.Is(e.Err, syscall.EMFILE)
			pay()
		}
		return false
	})
	_, _ = p.Write(x.sent) // The reader misses what is not sent.
	if x.rough && h.oneIn(2) {
		h.loop.After(h.pause(), p.Abort)
		h.loop.After(time.Second, func() { p.Close() })
		return
	}
	p.Close()
}

// reader returns the handler of the port that reads, which calls ready once it is open.
func (x *transfer) reader(h *host, ready func()) port.Handler {
	pay, missing := h.owe("a reader's last event"), x.sent
	return func(e port.Event) bool {
		h.calledBack("a handler")
		switch p := e.Port; e.Kind {
		case port.Connect:
			h.loop.After(h.pause(), func() { _ = p.SetReceiving(true) })
			ready()
		case port.Read:
			// A cut cable loses bytes from the middle, but adds none.
			if len(p.Data()) > len(missing) || h.harmless && !bytes.HasPrefix(missing, p.Data()) {
				h.failf("a device read other bytes than were sent, with %d to come", len(missing))
				break
			}
			missing = missing[len(p.Data()):]
			p.Consume(len(p.Data()))
			if len(missing) == 0 {
				h.saw("line delivered")
				p.Close()
			}
		case port.Close, port.Failed:
			pay()
			if errors.Is(e.Err, syscall.ENODEV) {
				h.saw("line unplugged")
			}
			if len(missing) > 0 && !x.rough && !h.closing && !h.excused(e.Err) {
				h.failf("a device lost %d bytes: %v", len(missing), e.Err)
			}
		default:
		}
		h.mayPanic()
		return false
	}
}

func (h *host) useCable() {
	x, other := &transfer{sent: pattern(h.newID(), 0, h.size(12<<10)), rough: h.oneIn(3)}, h.peer()
	near, far := fmt.Sprint("/dev/tty", h.newID()), fmt.Sprint("/dev/tty", h.newID())
	o := port.Options{ReadTimeout: time.Minute, Serial: port.Serial{Baud: oneOf(h.dice, 115200, 921600), Parity: port.Parity(h.IntN(3))}}
	h.world.Serial(h.name, near, other.name, far)
	port.Dial(h.loop, "serial", near, x.reader(h, func() {
		_ = other.loop.Post(func() { // A closed loop sends nothing.
			x.write(other, func(handler port.Handler) *port.Port { return port.Dial(other.loop, "serial", far, handler, o) })
		})
	}), o)
	if x.rough {
		h.loop.After(h.pause(), func() {
			h.world.Unplug(h.name, near)
			h.world.Unplug(other.name, far)
		})
	}
}

func (h *host) usePipe() {
	r, w, err := os.Pipe()
	if err != nil {
		return // The soak runs out of descriptors on purpose.
	}
	defer r.Close()
	defer w.Close()
	reader, err := port.Adopt(h.loop, r, nil, port.Options{})
	if err != nil {
		return
	}
	x := &transfer{sent: pattern(h.newID(), 0, h.size(h.maxBytes)), rough: h.oneIn(3)}
	reader.SetHandler(x.reader(h, func() {}))
	writer, err := port.Adopt(h.loop, w, nil, port.Options{})
	if err != nil {
		x.rough = true
		return
	}
	x.write(h, func(handler port.Handler) *port.Port {
		writer.SetHandler(handler)
		return writer
	})
}
