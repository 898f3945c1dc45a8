package websocket

import (
	"crypto/sha1"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

// The fields of the handshake, as http.Header spells them.
const (
	keyField        = "Sec-Websocket-Key"
	acceptField     = "Sec-Websocket-Accept"
	versionField    = "Sec-Websocket-Version"
	protocolField   = "Sec-Websocket-Protocol"
	extensionsField = "Sec-Websocket-Extensions"

	version   = "13"
	nonceSize = 16
)

// isHandshakeField reports whether this package alone may write a field.
func isHandshakeField(name string) bool {
	name = http.CanonicalHeaderKey(name)
	return name == "Upgrade" || name == "Connection" || strings.HasPrefix(name, "Sec-Websocket-")
}

// acceptValue returns the server's answer to the client's key (RFC 6455, section 4.2.2).
func acceptValue(key string) string {
	sum := sha1.Sum([]byte(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// listItems splits the values of a field at their commas.
func listItems(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(c rune) bool { return c == ',' || c == ' ' || c == '\t' })
}

// asksForWebSocket reports whether the fields Connection and Upgrade name the protocol.
func asksForWebSocket(h http.Header) bool {
	lists := func(name, token string) bool {
		return slices.ContainsFunc(listItems(h[name]), func(item string) bool { return strings.EqualFold(item, token) })
	}
	return lists("Connection", "upgrade") && lists("Upgrade", "websocket")
}
