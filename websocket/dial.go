package websocket

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	neturl "net/url"
	"slices"
	"strings"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/upgrade"
)

var httpSchemes = map[string]string{"ws": "http", "wss": "https", "http": "http", "https": "https"}

// Dial connects to a ws or wss URL, for which http and https may also stand, and waits for the end of the handshake. A
// user and password in the URL are sent as basic authentication. Redirects are not followed. If the server answers
// with an ordinary response, the error wraps a [*RefusedError]. Only c itself may call Dial.
//
// A server that takes none of the queued bytes for a minute is dropped.
func Dial(c *coro.Co, url string, o Options) (*Conn, error) {
	if c == nil || (*core.Loop)(c.Loop()).Coroutine() == nil {
		return nil, coconn.ErrNoCoroutine
	}
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	target, err := neturl.Parse(url)
	if err != nil {
		return nil, fmt.Errorf("websocket: the URL is malformed: %w", errors.Unwrap(err)) // The wrapper quotes the URL's secrets.
	}
	var conn *Conn
	connect := func() (err error) {
		conn, err = shakeHands(c, *target, &o)
		return err
	}
	if o.HandshakeTimeout > 0 {
		err = c.Within(o.HandshakeTimeout, connect)
	} else {
		err = connect()
	}
	if err != nil {
		return nil, fmt.Errorf("websocket: dial %s: %w", &neturl.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path}, err)
	}
	return conn, nil
}

func shakeHands(c *coro.Co, target neturl.URL, o *Options) (*Conn, error) {
	var nonce [nonceSize]byte
	(*core.Loop)(c.Loop()).FillUnpredictable(nonce[:])
	key := base64.StdEncoding.EncodeToString(nonce[:])
	request, err := openingRequest(target, key, o)
	if err != nil {
		return nil, err
	}
	transport := http1.NewTransport(c.Loop(), http1.TransportOptions{
		TLS: o.TLS, ConnectTimeout: o.HandshakeTimeout, DisableKeepAlives: true, DisableCompression: true,
	})
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	handover, err := takeOver(response, key, o.Subprotocols)
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	return newConn(handover, response.Header.Get(protocolField), o), nil
}

func openingRequest(target neturl.URL, key string, o *Options) (*http.Request, error) {
	scheme, ok := httpSchemes[target.Scheme]
	if !ok {
		return nil, errors.New("the URL must begin with ws:// or wss://")
	}
	target.Scheme = scheme
	header := http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}}
	for _, name := range slices.Sorted(maps.Keys(o.Header)) {
		if isHandshakeField(name) {
			return nil, fmt.Errorf("option Header has %s, which is the handshake's own field", name)
		}
		for _, value := range o.Header[name] {
			header.Add(name, value)
		}
	}
	// Some small servers know these names only as the RFC spells them.
	header["Sec-WebSocket-Key"], header["Sec-WebSocket-Version"] = []string{key}, []string{version}
	if len(o.Subprotocols) > 0 {
		header["Sec-WebSocket-Protocol"] = []string{strings.Join(o.Subprotocols, ", ")}
	}
	request := &http.Request{Method: http.MethodGet, URL: &target, Header: header, Host: header.Get("Host")}
	if user := target.User; user != nil && header["Authorization"] == nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, nil
}

// takeOver checks the server's answer (RFC 6455, section 4.1), and takes the connection from it.
func takeOver(response *http.Response, key string, offered []string) (none upgrade.Handover, err error) {
	source, switched := response.Body.(upgrade.Source)
	switch chosen := listItems(response.Header[protocolField]); {
	case response.StatusCode != http.StatusSwitchingProtocols:
		return none, &RefusedError{Status: response.StatusCode, Header: response.Header}
	case !switched || !asksForWebSocket(response.Header):
		return none, errors.New("the server switched to a protocol other than WebSocket")
	case !slices.Equal(response.Header[acceptField], []string{acceptValue(key)}):
		return none, errors.New("the server's Sec-WebSocket-Accept does not match the key")
	case len(listItems(response.Header[extensionsField])) > 0:
		return none, errors.New("the server chose an extension that was not offered")
	case len(chosen) > 1, len(chosen) == 1 && !slices.Contains(offered, chosen[0]):
		return none, errors.New("the server chose a subprotocol that was not offered")
	}
	return source.HandOver()
}
