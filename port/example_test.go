package port_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

// A server that lives in its handler, and a client that is woken from Wait.
func Example() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()

	server, err := port.Listen(loop, "tcp", "127.0.0.1:0", func(e port.Event) bool {
		switch p := e.Port; e.Kind {
		case port.Accept:
			_ = p.SetReceiving(true)
		case port.Read:
			for line := p.Until("\n"); line != nil; line = p.Until("\n") {
				if _, err := fmt.Fprintf(p, "you said %s", line); err != nil {
					p.Abort() // The client does not read its answers.
				}
				p.Consume(len(line))
			}
		}
		return false
	}, port.Options{ReadTimeout: time.Minute})
	if err != nil {
		panic(err)
	}

	client := port.Dial(loop, "tcp", server.LocalAddr().String(), func(e port.Event) bool {
		return e.Port.Until("\n") != nil || e.Kind == port.Failed
	}, port.Options{})
	_ = client.SetReceiving(true)
	fmt.Fprintln(client, "hello")
	if _, err := port.Wait(context.Background(), loop, time.Minute, client); err != nil {
		panic(err)
	}
	fmt.Printf("%s", client.Data())
	// Output: you said hello
}

func ExamplePort_WriteToAddrPort() {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()

	server, err := port.Listen(loop, "udp", "127.0.0.1:0", func(e port.Event) bool {
		if e.Kind == port.Read {
			_, _ = e.Port.WriteToAddrPort(e.Port.Data(), e.From)
		}
		return false
	}, port.Options{})
	if err != nil {
		panic(err)
	}
	_ = server.SetReceiving(true)

	client := port.Dial(loop, "udp", server.LocalAddr().String(), func(e port.Event) bool { return e.Kind == port.Read }, port.Options{})
	_ = client.Receive()
	fmt.Fprint(client, "ping")
	_, err = port.Wait(context.Background(), loop, time.Minute, client)
	fmt.Println(string(client.Data()), err)
	// Output: ping <nil>
}
