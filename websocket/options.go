package websocket

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Options configure [Accept] and [Dial]. The zero value gives the defaults, and a negative duration means none. Any
// goroutine may make them.
type Options struct {
	_ [0]func()

	// Subprotocols are those that this end speaks, the preferred one first. If the two ends have none in common the
	// connection is still made, and [Conn.Subprotocol] is empty.
	Subprotocols []string
	// MaxMessage bounds the size of a message that is received; default 1 MiB. A longer one closes the connection with
	// code 1009.
	MaxMessage int
	// MaxQueued bounds the bytes that wait to be sent to a slow peer; default 1 MiB. A message that would pass the bound
	// gets [ErrFull], unless no other message is queued.
	MaxQueued int
	// PingInterval is the time between pings; default 30s. If nothing arrives from the peer between two pings, the
	// connection is dropped.
	PingInterval time.Duration

	// Origins lists the web pages that may connect to a server, beside those from the server's own host. Each is a
	// scheme and a host, such as "https://app.example.com", or "*" for every page. Dial ignores it.
	Origins []string

	// Header has further fields for a client's request, such as Authorization, Origin or Host. Accept ignores it, and
	// sends the fields of the ResponseWriter's Header.
	Header http.Header
	// TLS is for a client's wss URLs, as in http1.TransportOptions. Accept ignores it.
	TLS *tls.Config
	// HandshakeTimeout limits all of Dial; default 30s. Accept ignores it.
	HandshakeTimeout time.Duration
}

// withDefaults fills in the defaults, and says which option is wrong if one is.
func (o Options) withDefaults() (Options, error) {
	o.MaxMessage, o.MaxQueued = cmp.Or(o.MaxMessage, 1<<20), cmp.Or(o.MaxQueued, 1<<20)
	o.PingInterval, o.HandshakeTimeout = cmp.Or(o.PingInterval, 30*time.Second), cmp.Or(o.HandshakeTimeout, 30*time.Second)
	switch {
	case o.MaxMessage < 0:
		return o, fmt.Errorf("websocket: option MaxMessage is %d; it must not be negative", o.MaxMessage)
	case o.MaxQueued < 0:
		return o, fmt.Errorf("websocket: option MaxQueued is %d; it must not be negative", o.MaxQueued)
	}
	for _, name := range o.Subprotocols {
		if name == "" || strings.ContainsFunc(name, isOutsideTokens) {
			return o, fmt.Errorf("websocket: option Subprotocols has %q, which is not an HTTP token", name)
		}
	}
	for _, origin := range o.Origins {
		if _, ok := parseOrigin(origin); !ok && origin != anyOrigin {
			return o, fmt.Errorf(`websocket: option Origins has %q; write a scheme and a host, as in "https://example.com"`, origin)
		}
	}
	return o, nil
}

func isOutsideTokens(c rune) bool {
	return c <= ' ' || c >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
}
