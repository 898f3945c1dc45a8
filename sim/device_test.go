package sim_test

import (
	"errors"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
)

// bench has three hosts, of which a and b share a cable.
type bench struct {
	*testing.T
	*sim.World
	a, b, c *axle.Loop
}

func onBench(t *testing.T, fn func(b *bench)) {
	sim.Test(t, sim.Options{Runs: 2}, func(t *testing.T, w *sim.World) {
		b := &bench{t, w, w.Host("a", axle.Options{}), w.Host("b", axle.Options{}), w.Host("10.0.0.9", axle.Options{})}
		w.Serial("a", "/dev/ttyUSB0", "b", "/dev/ttyS0")
		fn(b)
	})
}

func (b *bench) must(_ any, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// send writes to a port and lets some time pass.
func (b *bench) send(p *port.Port, text string, wait time.Duration) {
	b.Helper()
	b.must(p.Write([]byte(text)))
	b.must(nil, b.World.Run(wait))
}

func (b *bench) line(l *axle.Loop, path string, s port.Serial) *port.Port {
	p := port.Dial(l, "serial", path, nil, port.Options{Serial: s})
	_ = p.SetReceiving(true) // Err tells.
	b.must(nil, b.World.Run(time.Millisecond))
	return p
}

func TestCableRunsAtTheSpeedOfItsEnds(t *testing.T) {
	onBench(t, func(b *bench) {
		s := port.Serial{Baud: 1200, Parity: port.EvenParity, StopBits: 2} // 12 bits, and so 10ms, for a byte
		near, far := b.line(b.a, "/dev/ttyUSB0", s), b.line(b.b, "/dev/ttyS0", s)
		text := strings.Repeat("0123456789abcdef", 10)
		b.send(near, text, 801*time.Millisecond)
		equal(b.T, "what came in half the time", string(far.Data()), text[:80])
		b.must(nil, near.Close())
		b.must(nil, b.World.Run(800*time.Millisecond))
		equal(b.T, "what came, although the sender closed", string(far.Data()), text)

		far.Consume(len(text))
		b.send(b.line(b.a, "/dev/ttyUSB0", port.Serial{}), text, time.Second)
		if got := string(far.Data()); got == "" || strings.Contains(got, "0123") {
			b.Errorf("at the wrong speed the far end read %q", got)
		}
	})
}

func TestCutCableIsSilentAndUnpluggedDeviceFails(t *testing.T) {
	onBench(t, func(b *bench) {
		near, far := b.line(b.a, "/dev/ttyUSB0", port.Serial{}), b.line(b.b, "/dev/ttyS0", port.Serial{})
		b.Partition("a", "b")
		b.send(near, "cut ", time.Second)
		b.Heal("a", "b")
		b.send(near, "healed ", time.Second)

		b.Unplug("a", "/dev/ttyUSB0")
		b.send(far, "anyone?", time.Second)
		again := b.line(b.a, "/dev/ttyUSB0", port.Serial{})
		if !errors.Is(near.Err(), syscall.ENODEV) || !errors.Is(again.Err(), os.ErrNotExist) || far.Err() != nil {
			b.Errorf("the open port has error %v, a new one %v, and the far end %v", near.Err(), again.Err(), far.Err())
		}
		b.Serial("a", "/dev/ttyUSB0", "b", "/dev/ttyS0")
		b.send(b.line(b.a, "/dev/ttyUSB0", port.Serial{}), "back ", time.Second)

		b.send(b.line(b.a, "/dev/ttyUSB0", port.Serial{}), "never sent", time.Millisecond)
		b.Crash("a")
		b.send(b.line(b.Host("a", axle.Options{}), "/dev/ttyUSB0", port.Serial{}), "rebooted", time.Second)
		equal(b.T, "what the far end read", string(far.Data()), "healed back rebooted")
	})
}

// listener returns a port that passes each datagram to heard.
func (b *bench) listener(l *axle.Loop, network, address string, heard func(port.Event)) *port.Port {
	p, err := port.Listen(l, network, address, func(e port.Event) bool {
		if e.Kind == port.Read {
			heard(e)
		}
		return false
	}, port.Options{})
	b.must(p, err)
	b.must(nil, p.SetReceiving(true))
	return p
}

func TestGroupsReachTheHostsThatAreInReach(t *testing.T) {
	for listen, to := range map[string]string{"239.0.0.1:9": "239.0.0.1:9", "[ff02::1]:9": "[ff02::1]:9", ":9": "255.255.255.255:9"} {
		onBench(t, func(b *bench) {
			var heard [2]int
			b.listener(b.b, "udp", listen, func(port.Event) { heard[0]++ })
			b.listener(b.c, "udp", listen, func(port.Event) { heard[1]++ })
			sender := port.Dial(b.a, "udp", to, nil, port.Options{})
			b.send(sender, "all", time.Second)
			b.Partition("a", "b")
			b.send(sender, "the rest", time.Second)
			equal(b.T, "datagrams heard from "+to, heard, [2]int{1, 2})
		})
	}
}

func TestHostAnswersPingsWhileItIsUp(t *testing.T) {
	onBench(t, func(b *bench) {
		b.SetFaults(sim.Faults{Latency: 5 * time.Millisecond})
		target := netip.MustParseAddrPort("10.0.0.9:0")
		var sentAt time.Time
		replies := 0
		p := b.listener(b.a, "icmp4", "", func(e port.Event) {
			replies++
			if took := time.Since(sentAt); e.From != target || e.TTL != 64 || took != 10*time.Millisecond {
				b.Errorf("a reply from %v with TTL %d took %v", e.From, e.TTL, took)
			}
		})
		ping := func(when string, want int) {
			sentAt, replies = time.Now(), 0
			b.must(p.WriteToAddrPort([]byte{8, 0, 0, 0, 0, 0, 0, 1}, target))
			b.must(nil, b.World.Run(time.Second))
			equal(b.T, "replies "+when, replies, want)
		}
		ping("at first", 1)
		b.Stall("10.0.0.9", time.Hour)
		ping("in a stall", 1)
		b.Block("10.0.0.9", "a")
		ping("with the way back blocked", 0)
		b.Heal("10.0.0.9", "a")
		b.Crash("10.0.0.9")
		ping("after a crash", 0)
	})
}

// The C resolver would have the second run meet a channel of the first, which is fatal.
func TestServiceIsLookedUpInsideTheSimulation(t *testing.T) {
	onBench(t, func(b *bench) {
		b.must(port.Listen(b.b, "tcp", ":http", nil, port.Options{}))
		p := port.Dial(b.a, "tcp4", "b:http", nil, port.Options{})
		b.must(nil, b.World.Run(time.Second))
		if p.Err() != nil || !strings.HasSuffix(p.RemoteAddr().String(), ":80") {
			b.Errorf("connected to %v: %v", p.RemoteAddr(), p.Err())
		}
	})
}

func TestAdoptIsUnsupported(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	onBench(t, func(b *bench) {
		if _, err := port.Adopt(b.a, r, nil, port.Options{}); !errors.Is(err, errors.ErrUnsupported) {
			b.Errorf("Adopt: %v", err)
		}
	})
}
