package websocket

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
)

// The usual codes for [Conn.Close] and [CloseError]. An application may use 4000 to 4999 as it likes.
const (
	CloseNormal        = 1000
	CloseGoingAway     = 1001
	CloseNoCode        = 1005 // The close frame has neither a code nor a reason.
	ClosePolicy        = 1008
	CloseInternalError = 1011

	closeProtocolError = 1002
	closeInvalidText   = 1007
	closeTooLong       = 1009
)

// isSendable reports whether a close frame may carry code (RFC 6455, section 7.4, and IANA's registry).
func isSendable(code int) bool {
	return 1000 <= code && code <= 1003 || 1007 <= code && code <= 1014 || 3000 <= code && code <= 4999
}

var (
	// ErrFull means that a message was not sent, because it would pass Options.MaxQueued. The connection is unharmed.
	ErrFull = errors.New("websocket: the send queue is full")
	// ErrProtocol matches the error of a connection whose peer broke RFC 6455.
	ErrProtocol = errors.New("websocket: the peer broke the protocol")
	// ErrTooLong matches the error of a connection whose peer sent a message longer than Options.MaxMessage.
	ErrTooLong = errors.New("websocket: a message is too long")
)

var (
	errClosed        = fmt.Errorf("websocket: %w", net.ErrClosed)
	errNoCloseFrame  = fmt.Errorf("websocket: the connection ended without a close frame: %w", io.ErrUnexpectedEOF)
	errPingIgnored   = fmt.Errorf("websocket: the peer did not answer a ping: %w", os.ErrDeadlineExceeded)
	errCloseIgnored  = fmt.Errorf("websocket: the peer did not answer the close frame: %w", os.ErrDeadlineExceeded)
	errTextIsNotUTF8 = errors.New("websocket: a text message must be valid UTF-8; set Binary to send other bytes")
	errHasHandler    = errors.New("websocket: Receive on a connection that has a handler")
)

// CloseError is the error of a connection whose peer sent a close frame, either first or in answer to [Conn.Close]. It is
// how a connection ends in good order. Any goroutine may use it.
type CloseError struct {
	_ [0]func()

	Code   int
	Reason string
}

// Error gives the code and the reason.
func (e *CloseError) Error() string {
	if e.Reason == "" {
		return fmt.Sprintf("websocket: closed with code %d", e.Code)
	}
	return fmt.Sprintf("websocket: closed with code %d: %q", e.Code, e.Reason)
}

// RefusedError is the error of a [Dial] that the server answered with an ordinary response. Any goroutine may use it.
type RefusedError struct {
	_ [0]func()

	Status int
	Header http.Header
}

// Error gives the status.
func (e *RefusedError) Error() string {
	return fmt.Sprintf("the server answered with status %d, and not 101", e.Status)
}

// violation is input that ends a connection. The peer is told the code and the reason.
type violation struct {
	code   int
	reason string
}

func protocolError(reason string) *violation { return &violation{closeProtocolError, reason} }

func (v *violation) asError() error {
	if v.code == closeTooLong {
		return fmt.Errorf("%w: %s", ErrTooLong, v.reason)
	}
	return fmt.Errorf("%w: %s", ErrProtocol, v.reason)
}
