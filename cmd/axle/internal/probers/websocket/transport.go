package websocket

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// canonicalPrefix is how net/http spells the names that RFC 6455 spells with rfcPrefix. Some servers know only the latter.
const canonicalPrefix, rfcPrefix = "Sec-Websocket-", "Sec-WebSocket-"

// RoundTrip makes the handshake's request, for the WebSocket library.
func (h *handshake) RoundTrip(request *http.Request) (*http.Response, error) {
	spelled := *request
	spelled.Header = make(http.Header, len(request.Header))
	for name, values := range request.Header {
		if name == canonicalPrefix+"Protocol" {
			values = h.protocols // as they were written
		}
		if rest, ok := strings.CutPrefix(name, canonicalPrefix); ok {
			name = rfcPrefix + rest
		}
		spelled.Header[name] = values
	}
	response, err := h.peer.RoundTrip(&spelled)
	if err != nil {
		return nil, err
	}
	if upgraded, ok := response.Body.(io.ReadWriteCloser); ok {
		response.Body = frameStream{upgraded}
	}
	return response, nil
}

var errHungUp = probe.Failf(probe.Closed, "the peer closed the connection")

// A frameStream ends with an error other than io.EOF, which the library would take for the end of a message.
type frameStream struct{ io.ReadWriteCloser }

func (s frameStream) Read(b []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(b)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errHungUp
	}
	return n, err
}
