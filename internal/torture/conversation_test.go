package torture

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/axle/axle/port"
)

// pattern returns bytes that depend on key and offset, at most patternSize.
func pattern(key, offset, n int) []byte {
	at := (key%patternSize*1009 + offset) % patternSize
	return patternBytes()[at : at+n]
}

const patternSize = 1<<20 - 3

var patternBytes = sync.OnceValue(func() []byte {
	b := make([]byte, patternSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // It never fails.
	return append(b, b...)
})

// certificate is the same in every process, so that digests are too.
var certificate = sync.OnceValue(func() tls.Certificate {
	key := ed25519.NewKeyFromSeed(pattern(0, 0, ed25519.SeedSize))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{"torture"},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(2400, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		panic(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
})

// tlsConfig serves both ends, with the cheapest key exchange.
func tlsConfig(version uint16) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(certificate().Leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{certificate()}, RootCAs: roots, ServerName: "torture",
		MaxVersion: version, CurvePreferences: []tls.CurveID{tls.X25519},
	}
}

// conversation is one connection, with a listener of its own.
type conversation struct {
	client, server *end
	network        string
	tls            *tls.Config // nil: none
	upgrades       bool        // by StartTLS

	// rough means that an end may do harm, or have harm done to it, so that the
	// conversation need not succeed.
	rough bool

	listener      *port.Port
	listenerEnded func()
	strangers     map[*port.Port]func() // further connections, when two addresses were tried
}

func (h *host) converse() {
	c := &conversation{rough: h.oneIn(3), strangers: map[*port.Port]func(){}}
	other := h.peer()
	listenOn, dialHost := ":0", h.name
	c.network = oneOf(h.dice, "tcp", "tcp", "tcp4", "tcp6")
	switch {
	case h.oneIn(8):
		c.network, other, listenOn = "unix", h, fmt.Sprintf("@axle-torture-%09d-%d", h.process(), h.newID())
	case !h.virtual || h.oneIn(8):
		c.network, other, listenOn, dialHost = "tcp4", h, "127.0.0.1:0", oneOf(h.dice, "localhost", "127.0.0.1")
	}
	if h.oneIn(4) {
		c.tls, c.upgrades = tlsConfig(oneOf[uint16](h.dice, tls.VersionTLS12, tls.VersionTLS13)), h.oneIn(2)
	}
	c.server, c.client = h.newEnd(c, h), h.newEnd(c, other)
	c.server.peer, c.client.peer = c.client, c.server
	if c.client.ending == awaitPeer && c.server.ending == awaitPeer {
		c.client.ending = closeWrite
	}

	var err error
	c.listener, err = port.Listen(h.loop, c.network, listenOn, c.sort, c.server.options)
	if err != nil {
		if !errors.Is(err, syscall.EMFILE) {
			h.failf("%v", err)
		}
		return
	}
	c.listenerEnded = h.owe("a listener's last event")
	address := listenOn
	if a, ok := c.listener.LocalAddr().(*net.TCPAddr); ok {
		address = net.JoinHostPort(dialHost, fmt.Sprint(a.Port))
	}
	// A real port that nobody holds may be anybody's.
	if other.loop.Post(func() { c.client.dial(address) }) != nil || h.virtual && c.rough && h.oneIn(8) {
		h.loop.After(h.pause(), c.listener.Abort)
	}
}

// process tells apart the workloads that share a real machine.
func (w *workload) process() int {
	if w.virtual {
		return 0
	}
	return os.Getpid()
}

// sort is the listener's handler. The first port that it accepts is the server's.
func (c *conversation) sort(event port.Event) bool {
	h, p := c.server.host, event.Port
	switch {
	case p == c.listener:
		c.listenerEnded()
	case c.server.port == nil:
		c.server.begin(p)
		if h.oneIn(2) {
			c.listener.Close()
		}
		return c.server.handle(event)
	default:
		if c.strangers[p] == nil {
			c.strangers[p] = h.owe("a stranger's last event")
			h.saw("second connection")
		}
		p.Abort()
		if event.Kind == port.Close || event.Kind == port.Failed {
			c.strangers[p]()
		}
	}
	return false
}

// clientEnded gives the listener time to accept what the client left behind.
func (c *conversation) clientEnded() {
	h := c.server.host
	_ = h.loop.Post(func() { // A closed loop has no listener.
		if c.server.port != nil {
			c.listener.Close()
			return
		}
		if !h.virtual {
			h.loop.After(500*ms, func() { c.listener.Close() })
			return
		}
		h.loop.After(time.Minute, func() {
			c.listener.Close()
			if c.mustSucceed() && c.client.written > 0 && c.server.port == nil {
				h.failf("%v: never accepted", c.client)
			}
		})
	})
}

func (c *conversation) mustSucceed() bool { return c.server.host.harmless && !c.rough }

// paired reports that the two ends are those of one connection.
func (c *conversation) paired() bool {
	if c.client.port == nil || c.server.port == nil {
		return false
	}
	return fmt.Sprint(c.client.port.LocalAddr()) == fmt.Sprint(c.server.port.RemoteAddr())
}

// endAnyPort ends one of the host's ports from wherever the loop is now.
func (h *host) endAnyPort() {
	if len(h.ends) > 0 {
		e := oneOf(h.dice, h.ends...)
		e.rough = true
		oneOf(h.dice, e.abort, e.close, e.closeWrite)()
	}
}

func (h *host) describeEnds() (text string) {
	for _, e := range h.ends {
		text += fmt.Sprintf("\n%v\n  with %v", e, e.peer)
	}
	return text
}
