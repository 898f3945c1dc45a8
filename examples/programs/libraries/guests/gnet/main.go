// Gnet sends bytes through an echo server on gnet's event loops, which are level-triggered
// unless the argument is "edge".
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	"github.com/panjf2000/gnet/v2"
)

const address = "127.0.0.1:7"

type echo struct{ gnet.BuiltinEventEngine }

func (*echo) OnBoot(gnet.Engine) gnet.Action {
	go send()
	return gnet.None
}

func (*echo) OnTraffic(c gnet.Conn) gnet.Action {
	b, err := c.Next(-1)
	check(err)
	_, err = c.Write(b)
	check(err)
	return gnet.None
}

func send() {
	conn, err := net.Dial("tcp", address)
	check(err)
	sent := bytes.Repeat([]byte("0123456789"), 20_000)
	_, err = conn.Write(sent)
	check(err)
	got := make([]byte, len(sent))
	_, err = io.ReadFull(conn, got)
	check(err)
	if !bytes.Equal(got, sent) {
		log.Fatal("the echo differs")
	}
	fmt.Println("echoed", len(got), "bytes")
	os.Exit(0)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	check(gnet.Run(&echo{}, "tcp://"+address, gnet.WithNumEventLoop(2), gnet.WithEdgeTriggeredIO(os.Args[1] == "edge")))
}
