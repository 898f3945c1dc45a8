package main

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

const datagramSize, datagramClients = 64, 64

func init() {
	programs["datagrams"] = serveDatagrams
	programs["net-datagrams"] = serveNetDatagrams
	register(row{
		id: "net/datagram", work: "Echo of a 64 B datagram, 64 clients", pinned: true,
		ours: datagramEcho("datagrams"), peers: []peer{{netPeer, 1.3, datagramEcho("net-datagrams")}},
	})
}

// Each server listens on TCP too, to say that it is ready.
func serveDatagrams(args []string) error {
	l, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	p, err := port.Listen(l, "udp", args[0], func(e port.Event) bool {
		if e.Kind == port.Read {
			_, _ = e.Port.WriteToAddrPort(e.Port.Data(), e.From) // The load misses it if it is lost.
		}
		return false
	}, port.Options{})
	if err != nil {
		return err
	}
	if _, err := port.Listen(l, "tcp", args[0], echoHandler, port.Options{}); err != nil {
		return err
	}
	return errors.Join(p.SetReceiving(true), l.Run(context.Background()))
}

func serveNetDatagrams(args []string) error {
	c, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(args[0])))
	if err != nil {
		return err
	}
	ready, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	defer ready.Close()
	for buf := make([]byte, 64<<10); ; {
		n, from, err := c.ReadFromUDPAddrPort(buf)
		if err != nil {
			return err
		}
		if _, err := c.WriteToUDPAddrPort(buf[:n], from); err != nil {
			return err
		}
	}
}

// datagramEcho measures the server's CPU time for one echo.
func datagramEcho(program string) side {
	return func(b *bench) func() sample {
		addr := testserver.ClosedAddr(b)
		p := b.spawn(program, addr)
		b.awaitListening(p, addr)
		ask := func(n int) []byte { return message(n)[:datagramSize] }
		l, err := newLoad(addr, datagramClients, dialogue{ask: ask, judge: (*caller).takeEcho, datagrams: true})
		b.check(err)
		return l.measure(b, p, echoesInSlice(b, datagramClients))
	}
}
