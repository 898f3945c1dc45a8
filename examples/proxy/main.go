// Proxy passes TCP connections on to another address. Each side is read only when
// the other has sent what it was given, so a slow reader slows the writer and the
// proxy's memory stays flat. The end of a stream is passed on in each direction.
//
//	proxy 127.0.0.1:7000 127.0.0.1:6379
package main

import (
	"context"
	"log"
	"os"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: proxy LISTEN-ADDRESS TARGET-ADDRESS")
	}
	loop, err := axle.New(axle.Options{})
	if err == nil {
		_, err = serve(loop, os.Args[1], os.Args[2])
	}
	if err == nil {
		err = loop.Run(context.Background())
	}
	log.Fatal(err)
}

func serve(loop *axle.Loop, address, target string) (*port.Port, error) {
	options := port.Options{HalfOpen: true}
	return port.Listen(loop, "tcp", address, func(e port.Event) bool {
		if e.Kind == port.Accept {
			client := e.Port
			server := port.Dial(loop, "tcp", target, relayTo(client), options)
			client.SetHandler(relayTo(server))
		}
		return false
	}, options)
}

// relayTo returns the handler for the port that is joined to other.
func relayTo(other *port.Port) port.Handler {
	return func(e port.Event) bool {
		// A call fails only on a port that has ended or is closing, and then
		// that port's last event settles the matter.
		switch p := e.Port; e.Kind {
		case port.Connect:
			_, _ = p.Receive(), other.Receive()
		case port.Read:
			_, _ = other.Write(p.Data())
			p.Consume(len(p.Data()))
		case port.Wrote:
			_ = other.Receive()
		case port.EOF:
			_ = other.CloseWrite()
		case port.Close:
			_ = other.Close()
		case port.Failed:
			other.Abort()
		}
		return false
	}
}
