package icmp

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers/datagram"
	"github.com/axle/axle/internal/testserver"
)

// withEachSocket runs test in a namespace, as root with raw sockets and as nobody with ping sockets.
func withEachSocket(t *testing.T, rules string, test func(*testing.T, *probetest.Rig)) {
	t.Parallel()
	for _, kind := range []string{"raw", "ping"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ns := testserver.InNamespace(t)
			if ns == nil {
				return
			}
			ns.Run("nft", filter(rules))
			if kind == "ping" {
				ns.AllowPingSockets()
				ns.DropRoot()
			}
			test(t, probetest.New(t, table))
		})
	}
}

func filter(rules string) string {
	return "table inet test { chain input { type filter hook input priority 0; " + rules + " }; }"
}

func TestEverySecondRequestDroppedGivesFiveOfTen(t *testing.T) {
	const rules = "icmp type echo-request numgen inc mod 2 0 drop; icmpv6 type echo-request numgen inc mod 2 0 drop;"
	withEachSocket(t, rules, func(t *testing.T, r *probetest.Rig) {
		m := r.Module(module("count: 10, interval: 1ms"))
		four, _ := r.Begin(probe.Request{Module: m, Target: "127.0.0.1", Timeout: 2 * time.Second})
		six, _ := r.Begin(probe.Request{Module: m, Target: "[::1]", Timeout: 2 * time.Second})
		for _, result := range []probe.Result{<-four, <-six} {
			probetest.WantReason(t, result, probe.None, 0)
			wantPackets(t, result, 10, 5)
		}
	})
}

func TestFlowThatATranslatorHasLostIsNotKeptAlive(t *testing.T) {
	// The kernel tracks flows as a router does. The third request's flow gets no more replies.
	const rules = "icmp type echo-request numgen inc mod 1000 2 ct mark set 1; icmp type echo-reply ct mark 1 drop;"
	withEachSocket(t, rules, func(t *testing.T, r *probetest.Rig) {
		m := r.Module(module(""))
		probetest.WantReason(t, r.Probe(module(""), "127.0.0.1"), probe.None, 0)
		probetest.WantReason(t, r.Probe(module(""), "127.0.0.1"), probe.None, 0)
		r.Do(probe.Request{Module: m, Target: "127.0.0.1", Timeout: probetest.Hasty})
		probetest.WantReason(t, r.Do(probe.Request{Module: m, Target: "127.0.0.1", Timeout: 10 * time.Second}), probe.None, 0)
	})
}

func TestBurstOfPingsLosesNone(t *testing.T) {
	withEachSocket(t, "", func(t *testing.T, r *probetest.Rig) {
		const pings = 20_000
		q, results := probe.Request{Module: r.Module(module("")), Timeout: time.Minute}, make(chan probe.Result, pings)
		r.On(func() {
			for i, ip := 0, netip.MustParseAddr("127.1.0.1"); i < pings; i, ip = i+1, ip.Next() {
				q.Target = ip.String()
				r.Start(q, func(result probe.Result) { results <- result })
			}
		})
		for range pings {
			probetest.WantReason(t, <-results, probe.None, 0)
		}
	})
}

// overflow fills every raw ICMP socket of the namespace with stray replies.
func overflow(t *testing.T) {
	socket, err := net.ListenPacket("ip4:icmp", "127.0.0.1")
	if err != nil {
		t.Error(err)
		return
	}
	defer socket.Close()
	stray := make([]byte, 60_000)
	stray[checksumAt], stray[checksumAt+1] = 0xff, 0xff
	for range 4 * datagram.BufferSize / len(stray) {
		if _, err := socket.WriteTo(stray, socket.LocalAddr()); err != nil {
			t.Error(err)
		}
	}
}

func TestReplyThatOurSocketDroppedIsAShortage(t *testing.T) {
	t.Parallel()
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	ns.Run("nft", filter("ip daddr 127.0.0.2 drop;"))
	r := probetest.New(t, table)
	q := probe.Request{Module: r.Module(module("")), Target: "127.0.0.1", Timeout: time.Second}
	probetest.WantReason(t, r.Probe(module(""), q.Target), probe.None, 0)

	results := make(chan probe.Result, 1)
	r.On(func() {
		r.Start(q, func(result probe.Result) { results <- result })
		overflow(t) // The request is queued, and leaves at the end of the turn.
	})
	result := <-results
	probetest.WantReason(t, result, probe.Local, 0)
	if !strings.Contains(result.Message(), "rmem_max") {
		t.Errorf("the message is %q", result.Message())
	}
	// Drops of the past excuse no later loss.
	q.Target = "127.0.0.2"
	probetest.WantReason(t, r.Do(q), probe.Timeout, 0)
}

func TestSourceThatIsNotOursIsAShortage(t *testing.T) {
	withEachSocket(t, "", func(t *testing.T, r *probetest.Rig) {
		probetest.WantReason(t, r.Probe(module("source_ip_address: 192.0.2.1"), "127.0.0.1"), probe.Local, 0)
		probetest.WantReason(t, r.Probe(module("source_ip_address: 127.0.0.1"), "::1"), probe.Unreachable, 0)
		probetest.WantReason(t, r.Probe(module(""), "127.0.0.1:80"), probe.Parse, 0)
	})
}

func TestEachPingEndsOnceWhenItIsCancelledOrItsLoopCloses(t *testing.T) {
	t.Parallel()
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	ns.Run("nft", filter("ip daddr 127.0.0.2 drop;"))
	l, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	env, ends := probe.NewProcess(probe.Options{}).NewEnv(l), map[probe.Reason]int{}
	q := probe.Request{Module: probetest.Module(t, table, module("count: 2, interval: 1h, preferred_ip_protocol: ip4")), Timeout: 3 * time.Hour}
	// They end in line for the socket, awaiting a reply, and between two requests.
	targets := slices.Repeat([]string{"127.0.0.1", "127.0.0.2", "localhost"}, 2*datagram.Burst)
	for i, target := range targets {
		q.Target = target
		if cancel := env.Start(q, func(r probe.Result) { ends[r.Reason]++ }); i%4 == 0 {
			cancel()
		}
	}
	l.After(100*time.Millisecond, l.Stop)
	if err := errors.Join(l.Run(t.Context()), l.Close()); err != nil || ends[probe.Canceled] != len(targets) || len(ends) > 1 {
		t.Errorf("%d pings ended with %v: %v", len(targets), ends, err)
	}
}

// A request to a neighbour that is down stays in the socket's buffer while the kernel asks for its address.
func TestNeighboursThatAreDownHoldUpNoOtherPing(t *testing.T) {
	t.Parallel()
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	ns.Run("ip", "link", "add", "near", "up", "type", "veth", "peer", "name", "far")
	ns.Run("ip", "link", "set", "far", "up")
	ns.Run("ip", "address", "add", "192.0.2.1/24", "dev", "near")
	ns.AllowPingSockets()
	ns.DropRoot()
	r := probetest.New(t, table)
	m := r.Module(module("count: 2, interval: 1ms"))
	var down []<-chan probe.Result
	for ip := netip.MustParseAddr("192.0.2.2"); len(down) < 200; ip = ip.Next() {
		result, _ := r.Begin(probe.Request{Module: m, Target: ip.String(), Timeout: 2 * time.Second})
		down = append(down, result)
	}
	wantPackets(t, r.Do(probe.Request{Module: m, Target: "127.0.0.1", Timeout: 2 * time.Second}), 2, 2)
	for _, result := range down {
		probetest.WantReason(t, <-result, probe.Timeout, 0)
	}
}
