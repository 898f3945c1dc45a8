package drivertest

import (
	"bytes"
	"math/rand/v2"

	"github.com/axle/axle/internal/driver"
)

// direction is one way of a connection. It carries a run of noise of its own.
type direction struct {
	from, to       *socket
	run            []byte
	sent, received int
}

func newDirection(from, to *socket, seed byte) *direction {
	return &direction{from: from, to: to, run: noise(8<<20, seed)}
}

func (d *direction) owing() []byte { return d.run[d.received:d.sent] }

func (d *direction) send(n int) {
	if !d.from.pending {
		d.from.start(d.run[d.sent:][:n])
		d.sent += n
	}
}

// check takes what has arrived.
func (d *direction) check() {
	if !bytes.HasPrefix(d.owing(), d.to.data) || d.from.sendErr != nil || d.to.receiveErr != nil {
		d.to.l.Fatalf("%d bytes arrived where %d others were owing; errors: %v, %v",
			len(d.to.data), len(d.owing()), d.from.sendErr, d.to.receiveErr)
	}
	d.received, d.to.data = d.received+len(d.to.data), d.to.data[:0]
}

func callsInAnyOrderKeepStreamsIntact(l *loop) {
	const connections, calls = 6, 1500
	chance := rand.New(rand.NewPCG(1, 2))
	listener, at := l.listen()
	var directions [2 * connections]*direction
	join := func(i int) {
		client, server := l.connect(at, driver.Options{}), listener.accept()
		directions[2*i] = newDirection(client, server, byte(chance.Uint32()))
		directions[2*i+1] = newDirection(server, client, byte(chance.Uint32()))
	}
	for i := range connections {
		join(i)
	}
	for range calls {
		i := chance.IntN(len(directions))
		switch d, roll := directions[i], chance.IntN(100); {
		case roll < 35:
			d.send(1 + chance.IntN(1<<chance.IntN(18)))
		case roll < 55:
			d.to.receive(roll < 48)
		case roll < 70:
			l.wait(driver.Poll)
		case roll < 90:
			for n := chance.IntN(8); n > 0 && l.step(); n-- {
			}
		case roll < 94:
			l.Driver.Submit()
		case roll < 98:
			l.Driver.Settled(d.to.id)
		default:
			d.check()
			d.from.release(chance.IntN(2) == 0)
			d.to.release(chance.IntN(2) == 0)
			join(i / 2)
		}
	}
	for _, d := range directions {
		d.check()
		d.to.expectBytes(d.owing())
	}
}
