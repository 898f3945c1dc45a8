package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"syscall"

	"golang.org/x/net/http2"
	"golang.org/x/oauth2"

	"github.com/axle/axle"
)

// failure is an error whose reason the prober knew. Its text is its whole message.
type failure struct {
	reason Reason
	error
}

func (f *failure) Unwrap() error { return f.error }

// Reason implements reasoned.
func (f *failure) Reason() Reason { return f.reason }

// reasoned is an error that was given its reason where it arose.
type reasoned interface {
	error
	Reason() Reason
}

// Fail gives err a reason.
func Fail(reason Reason, err error) error { return &failure{reason, err} }

// Failf returns a new error that has a reason.
func Failf(reason Reason, format string, args ...any) error {
	return &failure{reason, fmt.Errorf(format, args...)}
}

// NoSecret marks the failure to read a secret or a certificate, which is no fault of the target's.
func NoSecret(err error) error { return Fail(Local, noSecret{err}) }

type noSecret struct{ error }

func (n noSecret) Unwrap() error { return n.error }

// Blame gives err a reason, unless it is no fault of the target's.
func Blame(reason Reason, err error) error {
	if err == nil || !ReasonOf(err).OfTarget() {
		return err
	}
	return &failure{reason, err}
}

// BlameUnlessLate is Blame that also leaves a timeout as it is.
func BlameUnlessLate(reason Reason, err error) error {
	if err != nil && ReasonOf(err) == Timeout {
		return err
	}
	return Blame(reason, err)
}

// During says in the message what the probe was doing, and keeps the reason.
func During(doing string, err error) error {
	return &failure{ReasonOf(err), &stageError{doing, err}}
}

type stageError struct {
	doing string
	err   error
}

func (s *stageError) Error() string { return s.doing + ": " + messageFor(s.err) }
func (s *stageError) Unwrap() error { return s.err }

// Without returns an error like err, whose text does not show the secrets.
func Without(err error, secrets []string) error {
	var r Report
	r.HideLong(secrets...)
	if text := string(r.Scrub([]byte(err.Error()))); text != err.Error() {
		return &scrubbed{text, err}
	}
	return err
}

type scrubbed struct {
	text string
	err  error
}

func (s *scrubbed) Error() string { return s.text }
func (s *scrubbed) Unwrap() error { return s.err }

// winsockTimeout is WSAETIMEDOUT, whose Timeout method says no.
const winsockTimeout = syscall.Errno(10060)

// sentinelReasons is tried in order. The numbers are Winsock's, which package syscall does not name.
var sentinelReasons = []struct {
	reason Reason
	errs   []error
}{
	{Canceled, []error{context.Canceled, axle.ErrClosed}},
	{Local, []error{
		syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.ENOBUFS, syscall.ENOMEM, syscall.ENOSPC,
		syscall.Errno(10024), syscall.Errno(10048), syscall.Errno(10055),
	}},
	{Refused, []error{syscall.ECONNREFUSED, syscall.EAGAIN, syscall.Errno(10061)}}, // EAGAIN: a unix socket's backlog is full
	{TLS, []error{http.ErrSchemeMismatch}},
	{Closed, []error{
		io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE,
		syscall.Errno(10053), syscall.Errno(10054),
	}},
}

// ReasonOf returns the reason that an error was given, or else the one that follows from its type.
func ReasonOf(err error) Reason {
	if known, ok := errors.AsType[reasoned](err); ok {
		return known.Reason()
	}
	if lacksSourceAddress(err) {
		return Unreachable
	}
	for _, group := range sentinelReasons {
		for _, sentinel := range group.errs {
			if errors.Is(err, sentinel) {
				return group.reason
			}
		}
	}
	return reasonForType(err)
}

// lacksSourceAddress tells a machine without IPv6 from one that is out of source ports, for
// which connect gives the same error. Connecting a UDP socket sends nothing, and takes no TCP port.
func lacksSourceAddress(err error) bool {
	dial, ok := errors.AsType[*net.OpError](err)
	if !ok || dial.Addr == nil || !errors.Is(err, syscall.EADDRNOTAVAIL) {
		return false
	}
	target, err := netip.ParseAddrPort(dial.Addr.String())
	if err != nil {
		return false
	}
	trial, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(target))
	if err == nil {
		trial.Close()
	}
	return errors.Is(err, syscall.EADDRNOTAVAIL)
}

func reasonForType(err error) Reason {
	switch {
	case has[*net.DNSError](err):
		return DNS
	case isTimeout(err):
		return Timeout
	case has[*axle.PanicError](err):
		return Local
	case has[*oauth2.RetrieveError](err):
		return Auth
	case has[*tls.CertificateVerificationError](err), has[tls.RecordHeaderError](err), isTLSAlert(err):
		return TLS
	case has[http2.StreamError](err), isGoAway(err):
		return Closed
	case has[*net.OpError](err), has[*fs.PathError](err), has[syscall.Errno](err):
		return Unreachable
	}
	return Parse
}

// isTLSAlert knows an alert by the operation that crypto/tls names, since its type is not exported.
func isTLSAlert(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "remote error" || op.Op == "local error" || isTLSAlert(op.Err))
}

// isGoAway goes by the name of the type, which net/http does not export.
func isGoAway(err error) bool {
	return err != nil && (strings.HasSuffix(reflect.TypeOf(err).Name(), "GoAwayError") || isGoAway(errors.Unwrap(err)))
}

// ReasonOfStatus returns the reason for an HTTP status that is not the expected one.
func ReasonOfStatus(code int) Reason {
	if code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusProxyAuthRequired {
		return Auth
	}
	return Status
}

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func isTimeout(err error) bool {
	late, ok := errors.AsType[net.Error](err)
	return ok && late.Timeout() || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, winsockTimeout)
}

// messageFor leaves out URLs and bodies, which may hold credentials.
func messageFor(err error) string {
	request, ofRequest := errors.AsType[*url.Error](err)
	if has[*stageError](err) && (!ofRequest || !has[*stageError](request.Err)) {
		return err.Error()
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Sprintf("the OAuth 2 server answered with status %d", refusal.Response.StatusCode)
	}
	if ofRequest {
		return messageFor(request.Err)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && !has[*net.DNSError](err):
		return "timed out"
	case errors.Is(err, io.EOF):
		return "the peer closed the connection"
	}
	const longest = 512
	message := err.Error()
	return message[:min(len(message), longest)]
}
