// Fileserver answers every HTTP request with one file. It reads the next 32 KiB
// only when the last have gone, so a slow client costs no more memory than that.
//
//	fileserver -listen 127.0.0.1:8080 big.iso
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/port"
)

const chunkSize = 32 << 10

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "where to listen")
	flag.Parse()
	if err := run(*address, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(address, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	loop, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer loop.Close()
	listener, err := serve(loop, address, file)
	if err != nil {
		return err
	}
	log.Printf("serving %s on http://%s/", path, listener.LocalAddr())
	return loop.Run(context.Background())
}

func serve(loop *axle.Loop, address string, file *os.File) (*port.Port, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	options := port.Options{ReadTimeout: 10 * time.Second, ReadLimit: 8 << 10}
	return port.Listen(loop, "tcp", address, func(e port.Event) bool {
		if e.Kind == port.Accept {
			d := &download{loop: loop, rest: io.NewSectionReader(file, 0, info.Size())}
			e.Port.SetHandler(d.handle)
			return d.handle(e)
		}
		return false
	}, options)
}

// download is one client's progress through the file.
type download struct {
	loop  *axle.Loop
	rest  *io.SectionReader
	chunk []byte
}

func (d *download) handle(e port.Event) bool {
	var err error
	switch p := e.Port; e.Kind {
	case port.Accept, port.Read:
		if p.Until("\r\n\r\n") == nil {
			err = p.Receive()
			break
		}
		d.chunk = make([]byte, chunkSize)
		_, err = fmt.Fprintf(p, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\nConnection: close\r\n\r\n", d.rest.Size())
	case port.Wrote:
		d.sendChunk(p)
	}
	if err != nil {
		e.Port.Abort()
	}
	return false
}

// sendChunk reads off the loop, since a disk can be slow.
func (d *download) sendChunk(p *port.Port) {
	axle.Offload(d.loop,
		func(context.Context) (int, error) { return d.rest.Read(d.chunk) },
		func(n int, err error) {
			switch {
			case n > 0:
				_, err = p.Write(d.chunk[:n])
			case errors.Is(err, io.EOF):
				err = p.Close()
			}
			if err != nil {
				p.Abort()
			}
		})
}
