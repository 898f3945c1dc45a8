package websocket

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/upgrade"
)

var (
	errNotOnLoop   = errors.New("websocket: Accept needs a request that http1 is serving on its loop, outside http1.Blocking")
	errWrappedConn = errors.New("websocket: middleware has replaced the hijacked connection with one of its own")
)

// Accept answers the opening handshake of a request, and returns the connection, which outlives the handler. The answer
// includes the fields of w's Header, such as cookies. If Accept fails, it has sent an error response, and the handler
// should return. Call it from a handler of http1, but not under http1.Blocking.
//
// The connection counts against the server's MaxConnections, and the server's Shutdown closes it with [CloseGoingAway].
// A peer that takes none of the queued bytes for the server's StallTimeout is dropped.
func Accept(w http.ResponseWriter, r *http.Request, o Options) (*Conn, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, failToAccept(w, err)
	}
	if http1.Co(r) == nil {
		return nil, failToAccept(w, errNotOnLoop)
	}
	if status, reason := checkRequest(w.Header(), r, o.Origins); status != 0 {
		http.Error(w, reason, status)
		return nil, fmt.Errorf("websocket: refused the handshake of %s: %s", r.RemoteAddr, reason)
	}
	subprotocol := chooseSubprotocol(o.Subprotocols, listItems(r.Header[protocolField]))
	answer := switchingResponse(w.Header(), r.Header.Get(keyField), subprotocol)
	raw, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, failToAccept(w, fmt.Errorf("websocket: hijacking the connection: %w", err))
	}
	source, ok := raw.(upgrade.Source)
	if !ok {
		raw.Close()
		return nil, errWrappedConn
	}
	handover, err := source.HandOver()
	if err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	_, _ = handover.Port.Write(answer) // The port reports its own failure.
	return newConn(handover, subprotocol, &o), nil
}

// failToAccept answers for a mistake in the server, whose details are not the client's business.
func failToAccept(w http.ResponseWriter, err error) error {
	http.Error(w, "the server cannot accept a WebSocket here", http.StatusInternalServerError)
	return err
}

// checkRequest returns the status that refuses a request, or zero. It adds the fields that the status needs to response.
func checkRequest(response http.Header, r *http.Request, origins []string) (status int, reason string) {
	nonce, err := base64.StdEncoding.DecodeString(r.Header.Get(keyField))
	switch {
	case r.Method != http.MethodGet:
		response.Set("Allow", http.MethodGet)
		return http.StatusMethodNotAllowed, "a WebSocket handshake needs the method GET"
	case !r.ProtoAtLeast(1, 1), !asksForWebSocket(r.Header), !slices.Equal(r.Header[versionField], []string{version}):
		response.Set("Connection", "Upgrade")
		response.Set("Upgrade", "websocket")
		response.Set(versionField, version)
		return http.StatusUpgradeRequired, "the request does not ask for a WebSocket of version 13 over HTTP/1.1"
	case err != nil, len(nonce) != nonceSize, len(r.Header[keyField]) != 1:
		return http.StatusBadRequest, "Sec-WebSocket-Key must be 16 bytes in base64"
	case r.ContentLength != 0:
		return http.StatusBadRequest, "a WebSocket handshake cannot have a body"
	case !allowsOrigin(r, origins):
		return http.StatusForbidden, fmt.Sprintf("a page from the origin %.200q may not connect", r.Header.Get("Origin"))
	}
	return 0, ""
}

// chooseSubprotocol returns the server's own string, so that a connection keeps no part of its request alive.
func chooseSubprotocol(spoken, offered []string) string {
	for _, name := range spoken {
		if slices.Contains(offered, name) {
			return name
		}
	}
	return ""
}

// switchingResponse returns the response with status 101. It names no extension, which declines them all.
func switchingResponse(header http.Header, key, subprotocol string) []byte {
	var b bytes.Buffer
	b.WriteString("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
	b.WriteString("Sec-WebSocket-Accept: " + acceptValue(key) + "\r\n")
	if subprotocol != "" {
		b.WriteString("Sec-WebSocket-Protocol: " + subprotocol + "\r\n")
	}
	leftOut := map[string]bool{"Content-Length": true, "Transfer-Encoding": true}
	for name := range header {
		leftOut[name] = leftOut[name] || isHandshakeField(name)
	}
	_ = header.WriteSubset(&b, leftOut) // A Buffer takes every write.
	b.WriteString("\r\n")
	return b.Bytes()
}
