package port_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

// runExample gives fn a loop, and runs that for a second.
func runExample(fn func(*axle.Loop) error) {
	loop, err := axle.New(axle.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer loop.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	err = fn(loop)
	if err == nil {
		err = loop.RunUntilIdle(ctx)
	}
	log.Print(err)
}

func handle(e port.Event) bool {
	fmt.Println(e.Kind)
	return false
}

func ExampleSerial() {
	runExample(func(loop *axle.Loop) error {
		coro.Spawn(loop, func(c *coro.Co) error {
			line, err := stream.Dial(c, "serial", "/dev/ttyUSB0", port.Options{
				Serial: port.Serial{Baud: 19200, Parity: port.EvenParity},
			})
			if err != nil {
				return err
			}
			defer line.Close()
			_, err = fmt.Fprint(line, "AT\r")
			return err
		})
		return nil
	})
}

// A service that systemd starts by socket activation finds its listener at descriptor 3.
func ExampleAdopt() {
	runExample(func(loop *axle.Loop) error {
		server, err := port.Adopt(loop, os.NewFile(3, "listener"), handle, port.Options{})
		if err == nil {
			fmt.Println("serving on", server.LocalAddr())
		}
		return err
	})
}

func ExampleListen_multicast() {
	runExample(func(loop *axle.Loop) error {
		member, err := port.Listen(loop, "udp4", "239.255.255.250:1900", handle, port.Options{Interface: "eth0"})
		if err != nil {
			return err
		}
		return member.SetReceiving(true)
	})
}

func ExampleListen_ping() {
	runExample(func(loop *axle.Loop) error {
		pinger, err := port.Listen(loop, "icmp4", "", func(e port.Event) bool {
			if e.Kind == port.Read && e.Port.Data()[0] == 0 { // an echo reply
				fmt.Println(e.From.Addr(), "answered with TTL", e.TTL)
			}
			return false
		}, port.Options{})
		if err != nil {
			return err
		}
		_ = pinger.SetReceiving(true)
		request := []byte{8, 0, 0, 0, 0, 0, 0, 1} // type, code, checksum, identifier, sequence number
		_, err = pinger.WriteToAddrPort(request, netip.MustParseAddrPort("127.0.0.1:0"))
		return err
	})
}

func ExampleOptions_control() {
	runExample(func(loop *axle.Loop) error {
		options := port.Options{Control: func(_, _ string, c syscall.RawConn) (err error) {
			closed := c.Control(func(fd uintptr) {
				err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4<<20)
			})
			return errors.Join(closed, err)
		}}
		_, err := port.Listen(loop, "udp", "127.0.0.1:0", handle, options)
		return err
	})
}
