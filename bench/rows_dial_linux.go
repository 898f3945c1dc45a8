package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

func dialRow() row {
	return row{
		id: "net/dial", work: "Dial, one exchange, close; 50 at a time", pinned: true,
		ours:  dialling(dialPorts),
		peers: []peer{{"`net.Dialer`", 1.4, dialling(dialGoroutines)}},
	}
}

func init() {
	programs["listeners"] = func(addrs []string) error { return serveHandlers(axle.Auto, addrs...) }
}

const (
	dialsAtOnce = 50
	dialTimeout = 30 * time.Second // for connecting, and again for the answer
)

// A dialer returns a function that makes one exchange for each element of
// took, and stores there how long it took.
type dialer func(b *bench, addrs []string) func(took []time.Duration)

// dialling measures the client's CPU time for one exchange. The server has many
// addresses, so that ports in TIME_WAIT do not slow the search for a free one.
func dialling(d dialer) side {
	return func(b *bench) func() sample {
		number := testserver.Port(testserver.ClosedAddr(b))
		addrs := make([]string, 32)
		for i := range addrs {
			addrs[i] = fmt.Sprintf("127.0.0.%d:%s", i+1, number)
		}
		b.awaitListening(b.spawn("listeners", addrs...), addrs[len(addrs)-1])
		exchange := d(b, addrs)
		took := make([]time.Duration, b.size(1500, 100))
		return func() sample {
			clear(took)
			began := time.Now()
			measured := b.cpu(func() int {
				exchange(took)
				return len(took)
			})
			measured.Rate = float64(len(took)) / time.Since(began).Seconds()
			measured.P99 = percentile(took, 99)
			if percentile(took, 0) == 0 {
				b.Fatalf("an exchange did not finish")
			}
			return measured
		}
	}
}

func dialGoroutines(b *bench, addrs []string) func([]time.Duration) {
	// Keep-alive would cost four system calls that so short a connection does not need.
	d := net.Dialer{Timeout: dialTimeout, KeepAlive: -1}
	exchange := func(n int, answer []byte) {
		c, err := d.Dial("tcp", addrs[n%len(addrs)])
		b.check(err)
		b.check(c.SetDeadline(time.Now().Add(dialTimeout)))
		_, err = c.Write(message(n))
		b.check(err)
		_, err = io.ReadFull(c, answer)
		b.check(err)
		checkAnswer(b, n, answer)
		b.check(c.Close())
	}
	return func(took []time.Duration) {
		var next atomic.Int64
		var callers sync.WaitGroup
		for range dialsAtOnce {
			callers.Go(func() {
				answer := make([]byte, messageSize)
				for n := int(next.Add(1)) - 1; n < len(took); n = int(next.Add(1)) - 1 {
					began := time.Now()
					exchange(n, answer)
					took[n] = time.Since(began)
				}
			})
		}
		callers.Wait()
	}
}

func checkAnswer(b *bench, n int, answer []byte) {
	if !bytes.Equal(answer, message(n)) {
		b.Fatalf("the answer to message %d differs from it", n)
	}
}

// A dialRun is one slice's exchanges on a loop.
type dialRun struct {
	b     *bench
	loop  *axle.Loop
	addrs []string
	took  []time.Duration
	next  int
}

func dialPorts(b *bench, addrs []string) func([]time.Duration) {
	l, err := axle.New(axle.Options{})
	b.check(err)
	b.Cleanup(func() { l.Close() })
	return func(took []time.Duration) {
		run := &dialRun{b: b, loop: l, addrs: addrs, took: took}
		for range dialsAtOnce {
			run.dial()
		}
		b.check(l.RunUntilIdle(context.Background()))
	}
}

func (r *dialRun) dial() {
	n, began := r.next, time.Now()
	if n == len(r.took) {
		return
	}
	r.next++
	options := port.Options{ConnectTimeout: dialTimeout, ReadTimeout: dialTimeout}
	port.Dial(r.loop, "tcp", r.addrs[n%len(r.addrs)], func(e port.Event) bool {
		switch p := e.Port; e.Kind {
		case port.Connect:
			_, err := p.Write(message(n))
			r.b.check(err)
			r.b.check(p.SetReceiving(true))
		case port.Read:
			if len(p.Data()) >= messageSize {
				checkAnswer(r.b, n, p.Data())
				p.Consume(messageSize)
				r.b.check(p.Close())
				r.took[n] = time.Since(began)
			}
		case port.Close:
			r.dial()
		case port.Failed:
			r.b.check(e.Err)
		}
		return false
	}, options)
}
