package main

import (
	"context"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

func echoHandler(e port.Event) (wake bool) {
	var err error
	switch p := e.Port; e.Kind {
	case port.Accept:
		err = p.SetReceiving(true)
	case port.Read:
		data := p.Data()
		_, err = p.Write(data)
		p.Consume(len(data))
	}
	if err != nil {
		e.Port.Abort()
	}
	return false
}

func serveHandlers(backend axle.Backend, addrs ...string) error {
	l, err := axle.New(axle.Options{Backend: backend})
	if err != nil {
		return err
	}
	defer l.Close()
	for _, addr := range addrs {
		if _, err := port.Listen(l, "tcp", addr, echoHandler, port.Options{}); err != nil {
			return err
		}
	}
	return l.Run(context.Background())
}

func serveStream(addr string) error {
	l, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	_, err = stream.Serve(l, "tcp", addr, port.Options{}, func(_ *coro.Co, c *stream.Conn) error {
		_ = copyBack(c) // A client that leaves ends only its own connection.
		return nil
	})
	if err != nil {
		return err
	}
	return l.Run(context.Background())
}

// serveGroup has a listener on each of its loops, and calls work with each
// message before it echoes it.
func serveGroup(addr string, loops int, work func([]byte)) error {
	g, err := axle.NewGroup(loops, axle.Options{})
	if err != nil {
		return err
	}
	defer g.Close()
	handler := func(e port.Event) bool {
		if e.Kind == port.Read {
			work(e.Port.Data())
		}
		return echoHandler(e)
	}
	for _, l := range g.Loops() {
		if _, err := port.Listen(l, "tcp", addr, handler, port.Options{ReusePort: true}); err != nil {
			return err
		}
	}
	return g.Run(context.Background())
}
