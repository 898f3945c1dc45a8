package port_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

var dialogues = flag.Int("dialogues", 40, "how many random dialogues to hold")

// promisedOrder is the sequence of events in the package's documentation.
var promisedOrder = regexp.MustCompile(`^((Connect |Accept )(Read |Wrote )*(EOF (Wrote )*)?)?(Close|Failed) $`)

// talker makes random calls on a port, from its handler and from outside. Its
// stream is the start of flood, so the other end can check every byte.
type talker struct {
	*witness
	rand  *rand.Rand
	other *talker
	calls int // left to make

	written, consumed int
	closed, aborted   bool
}

func (k *talker) act() {
	k.calls--
	if k.calls < 0 || k.Port == nil {
		return
	}
	switch n := k.rand.IntN(100); {
	case n < 45:
		n, _ := k.Write(flood()[k.written:][:k.rand.IntN(1<<k.rand.IntN(19))])
		k.written += n
	case n < 65:
		_ = k.Receive()
	case n < 75:
		_ = k.SetReceiving(n%2 == 0)
	case n < 95:
		k.consume(k.rand.IntN(len(k.Data()) + 1))
	case n < 97:
		_ = k.CloseWrite()
	case n < 99:
		_ = k.Close()
		k.closed = true
	default:
		k.Abort()
		k.closed, k.aborted = true, true
	}
}

func (k *talker) consume(n int) {
	if !bytes.HasPrefix(flood()[k.consumed:k.other.written], k.Data()) {
		k.rig.Errorf("Data is wrong after %d bytes", k.consumed)
	}
	k.Consume(n)
	k.consumed += n
}

func (k *talker) react(e port.Event) bool {
	switch {
	case k.closed && k.last == nil:
		k.rig.Errorf("heard %v after closing", e.Kind)
	case e.Kind == port.EOF && k.consumed+len(k.Data()) != k.other.written:
		k.rig.Errorf("heard EOF after %d of %d bytes", k.consumed+len(k.Data()), k.other.written)
	case e.Kind == port.Wrote && k.Queued() != 0:
		k.rig.Errorf("heard Wrote with %d bytes queued", k.Queued())
	}
	for k.rand.IntN(2) == 0 {
		k.act()
	}
	return k.rand.IntN(4) == 0
}

// finish reads to the end, and reports whether the port has ended.
func (k *talker) finish() bool {
	if k.Port == nil {
		return k.other.last != nil // The connection may be gone before it is accepted.
	}
	k.calls = 0
	_, _ = k.SetReceiving(true), k.CloseWrite()
	k.consume(len(k.Data()))
	return k.last != nil
}

func (k *talker) check(halfOpen bool) {
	var heard strings.Builder
	for _, kind := range k.kinds {
		heard.WriteString(kind.String() + " ")
	}
	switch {
	case k.Port == nil:
	case !promisedOrder.MatchString(heard.String()):
		k.rig.Errorf("heard %v", k.kinds)
	case k.closed || k.other.aborted:
	case halfOpen && !k.other.closed && k.Err() != nil:
		k.rig.Errorf("failed for no reason: %v", k.Err())
	case k.Err() == nil && k.consumed != k.other.written:
		k.rig.Errorf("closed after %d of %d bytes", k.consumed, k.other.written)
	}
}

func TestRandomCallsKeepTheOrderOfEventsAndEveryByte(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*dialogues) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { holdDialogue(newRig(t), rand.New(rand.NewPCG(seed, 0))) })
	}
}

func holdDialogue(r *rig, chance *rand.Rand) {
	var client, server talker
	for k, other := range map[*talker]*talker{&client: &server, &server: &client} {
		*k = talker{witness: &witness{rig: r, react: k.react}, rand: chance, other: other, calls: 40}
	}
	serving := port.Options{HalfOpen: chance.IntN(2) == 0, WriteLimit: 1 << (16 + chance.IntN(8))}
	dialling := serving
	if chance.IntN(3) == 0 {
		serving.TLS, dialling.TLS = testserver.ServerTLS(), testserver.ClientTLS()
	}
	var ln *port.Port
	ln = r.listen("tcp", "127.0.0.1:0", func(e port.Event) bool { return e.Port != ln && server.handle(e) }, serving)
	client.Port = port.Dial(r.loop, "tcp", ln.LocalAddr().String(), client.handle, dialling)
	r.until("the connection", func() bool { return server.Port != nil || client.last != nil })
	for client.calls > 0 || server.calls > 0 {
		client.act()
		server.act()
		if chance.IntN(2) == 0 {
			_, _ = port.Wait(r.Context(), r.loop, 0, client.Port, ln) // which holds woken ports
		}
	}
	r.until("both ports to end", func() bool {
		a, b := client.finish(), server.finish()
		return a && b
	})
	client.check(serving.HalfOpen)
	server.check(serving.HalfOpen)
}
