package port_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

// room holds each member's idle timer.
type room struct {
	loop    *axle.Loop
	members map[*port.Port]axle.Timer
}

func (r *room) handle(e port.Event) bool {
	const idle = 10 * time.Minute
	switch p := e.Port; e.Kind {
	case port.Accept:
		r.members[p] = r.loop.After(idle, func() {
			fmt.Fprintln(p, "idle for too long")
			_ = p.Close()
		})
		_ = p.SetReceiving(true)
	case port.Read:
		r.members[p].Postpone(idle)
		for line := p.Until("\n"); line != nil; line = p.Until("\n") {
			r.broadcast(line)
			p.Consume(len(line)) // Only now, since this ends the life of line.
		}
	case port.Close, port.Failed: // The listener's own comes here too.
		r.members[p].Cancel()
		delete(r.members, p)
	}
	return false
}

func (r *room) broadcast(line []byte) {
	for p := range r.members {
		if _, err := p.Write(line); errors.Is(err, port.ErrFull) {
			p.Abort() // Close would wait for a client that does not read.
		}
	}
}

// A chat server that drops idle and deaf clients, and says goodbye when it ends.
func Example_chat() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		panic(err)
	}
	chat := &room{loop: loop, members: map[*port.Port]axle.Timer{}}
	server, err := port.Listen(loop, "tcp", "127.0.0.1:0", chat.handle, port.Options{ReadLimit: 4 << 10, WriteLimit: 1 << 20})
	if err != nil {
		panic(err)
	}

	running, interrupt := context.WithCancel(context.Background()) // or signal.NotifyContext
	transcript := make(chan string)
	go func(address string) { transcript <- visit(address, interrupt) }(server.LocalAddr().String())

	if err := loop.Run(running); running.Err() == nil {
		panic(err)
	}
	chat.broadcast([]byte("goodbye\n"))
	grace, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	err = loop.Shutdown(grace)

	fmt.Print(<-transcript, err)
	// Output:
	// hello
	// goodbye
	// <nil>
}

// visit says hello, interrupts the server once that has come back, and returns all it heard.
func visit(address string, interrupt func()) string {
	defer interrupt()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	var heard strings.Builder
	n, _ := fmt.Fprintln(conn, "hello")
	_, _ = io.CopyN(&heard, conn, int64(n))
	interrupt()
	_, _ = io.Copy(&heard, conn)
	return heard.String()
}
