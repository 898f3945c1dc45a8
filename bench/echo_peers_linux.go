package main

import (
	_ "embed"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lesismal/nbio"
	"github.com/panjf2000/gnet/v2"
	"github.com/panjf2000/gnet/v2/pkg/logging"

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

//go:embed floor/echo.c
var floorSource string

// startFloor builds the C server and starts it.
func startFloor(b *bench, addr string) *process {
	dir, err := os.MkdirTemp("", "axle-bench-")
	b.check(err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	binary := filepath.Join(dir, "echo")
	cc := exec.Command(testserver.Program(b, "cc"), "-O2", "-Wall", "-o", binary, "-x", "c", "-")
	cc.Stdin = strings.NewReader(floorSource)
	if output, err := cc.CombinedOutput(); err != nil {
		b.Fatalf("cc: %v\n%s", err, output)
	}
	return b.start(exec.Command(binary, testserver.Port(addr)))
}
