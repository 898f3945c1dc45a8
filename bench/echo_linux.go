package main

import (
	"crypto/sha512"
	"errors"
	"fmt"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/testserver"
)

// An echoServer is one way to serve echoes, over TCP or WebSockets, or small answers over HTTP.
type echoServer string

const (
	handlerServer echoServer = "handlers"
	uringServer   echoServer = "io_uring"
	streamServer  echoServer = "stream"
	netServer     echoServer = "net"
	gnetServer    echoServer = "gnet"
	nbioServer    echoServer = "nbio"
	cServer       echoServer = "c"
	libuvServer   echoServer = "libuv"
	asioServer    echoServer = "asio"
	tokioServer   echoServer = "tokio"

	oneLoop    echoServer = "one-loop"
	twoLoops   echoServer = "two-loops"
	oneHashing echoServer = "one-hashing"
	twoHashing echoServer = "two-hashing"
)

var nativeServers = map[echoServer]native{cServer: cFloor, libuvServer: libuv, asioServer: asio, tokioServer: tokio}

func init() {
	programs["echo"] = func(args []string) error { return echoServer(args[0]).serve(args[1]) }
}

// serve runs a server that is written in Go, in this process.
func (s echoServer) serve(addr string) error {
	switch s {
	case handlerServer:
		return serveHandlers(axle.Auto, addr)
	case uringServer:
		return serveHandlers(axle.IOUring, addr)
	case streamServer:
		return serveStream(addr)
	case netServer:
		return serveNet(addr)
	case gnetServer:
		return serveGnet(addr)
	case nbioServer:
		return serveNbio(addr)
	case oneLoop:
		return serveGroup(addr, 1, func([]byte) {})
	case twoLoops:
		return serveGroup(addr, 2, func([]byte) {})
	case oneHashing:
		return serveGroup(addr, 1, hash)
	case twoHashing:
		return serveGroup(addr, 2, hash)
	default:
		if serve, ok := httpServers[s]; ok {
			return serve(addr)
		}
		if serve, ok := webSocketServers[s]; ok {
			return serve(addr)
		}
		return fmt.Errorf("no Go server is named %s", s)
	}
}

func (s echoServer) dialogue() dialogue {
	if _, ok := httpServers[s]; ok {
		return getting(smallGet, 1)
	}
	if _, ok := webSocketServers[s]; ok {
		return framedEchoing
	}
	return echoing
}

const hashesOfMessage = 50

// hash stands for a handler that computes.
func hash(message []byte) {
	for range hashesOfMessage {
		sha512.Sum512(message)
	}
}

// loaded starts the server in a process of its own, and connects a load to it.
func (s echoServer) loaded(b *bench, connections int) (*process, *load) {
	return s.loadedWith(b, connections, s.dialogue())
}

func (s echoServer) loadedWith(b *bench, connections int, d dialogue) (*process, *load) {
	if s == uringServer {
		l, err := axle.New(axle.Options{Backend: axle.IOUring})
		if errors.Is(err, errors.ErrUnsupported) {
			b.Skipf("%v", err)
		}
		b.check(err)
		b.check(l.Close())
	}
	addr := testserver.ClosedAddr(b)
	var p *process
	if n, ok := nativeServers[s]; ok {
		p = n.startEcho(b, addr)
	} else {
		p = b.spawn("echo", string(s), addr)
	}
	b.awaitListening(p, addr)
	l, err := newLoad(addr, b.size(connections, min(connections, 50)), d)
	b.check(err)
	if b.role.Pinned && b.role.Cores.Side != b.role.Cores.Server {
		l.timeout = 0
	}
	return p, l
}
