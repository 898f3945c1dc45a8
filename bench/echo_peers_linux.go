package main

import (
	"io"
	"net"
	"os/exec"

	"github.com/lesismal/nbio"
	"github.com/panjf2000/gnet/v2"
	"github.com/panjf2000/gnet/v2/pkg/logging"
	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/testserver"
)

func serveNet(addr string) error {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	for {
		c, err := l.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer c.Close()
			_ = copyBack(c) // A client that leaves ends only its own connection.
		}()
	}
}

// copyBack echoes until c ends. io.Copy would splice, which is dearer for small
// messages.
func copyBack(c io.ReadWriter) error {
	buf := make([]byte, 4096)
	for {
		n, err := c.Read(buf)
		if err != nil {
			return err
		}
		if _, err := c.Write(buf[:n]); err != nil {
			return err
		}
	}
}

type gnetEcho struct{ gnet.BuiltinEventEngine }

func (*gnetEcho) OnTraffic(c gnet.Conn) gnet.Action {
	data, err := c.Next(-1)
	if err == nil {
		_, err = c.Write(data)
	}
	if err != nil {
		return gnet.Close
	}
	return gnet.None
}

// gnetLog keeps gnet's greeting out of the progress lines.
type gnetLog struct{ logging.Logger }

func (gnetLog) Infof(string, ...any) {}

// serveGnet asks for ReusePort because gnet then accepts on its one loop,
// without a second thread in epoll_wait.
func serveGnet(addr string) error {
	return gnet.Run(&gnetEcho{}, "tcp://"+addr, gnet.WithReuseAddr(true), gnet.WithReusePort(true),
		gnet.WithLogger(gnetLog{logging.GetDefaultLogger()}))
}

func serveNbio(addr string) error {
	engine := nbio.NewEngine(nbio.Config{Network: "tcp", Addrs: []string{addr}, NPoller: 1, EpollMod: nbio.EPOLLET})
	engine.OnData(func(c *nbio.Conn, data []byte) {
		_, _ = c.Write(data) // nbio closes the connection if this fails.
	})
	if err := engine.Start(); err != nil {
		return err
	}
	engine.Wait()
	return nil
}

// startEcho lets the server have as many descriptors as a Go program would take.
func (n native) startEcho(b *bench, addr string) *process {
	p := b.start(exec.Command(n.program(b), "echo", testserver.Port(addr)))
	var files unix.Rlimit
	b.check(unix.Getrlimit(unix.RLIMIT_NOFILE, &files))
	b.check(unix.Prlimit(p.pid, unix.RLIMIT_NOFILE, &files, nil))
	return p
}
