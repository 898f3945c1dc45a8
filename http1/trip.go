package http1

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
)

var errNoAnswer = fmt.Errorf("http1: the server closed the connection without an answer: %w", io.EOF)

var noTrace httptrace.ClientTrace

// trip is one request on one connection, until the end of its response's body.
type trip struct {
	transport *Transport
	request   *http.Request
	trace     *httptrace.ClientTrace // never nil
	conn      *clientConn
	in        *input
	upload    upload
	body      responseBody
	stopWatch func() // of the request's context, if that can end

	asksForGzip bool
	lost        bool // a connection that had been used before ended without a byte of an answer
	lastOnConn  bool
	over        bool
}

func (x *trip) run(to destination) (response *http.Response, err error) {
	x.trace = cmp.Or(httptrace.ContextClientTrace(x.request.Context()), &noTrace)
	if x.trace.GetConn != nil {
		x.trace.GetConn(to.address)
	}
	x.conn = x.transport.idle.take(to)
	if x.conn == nil {
		x.conn = x.transport.dial(to)
	}
	defer func() {
		if response == nil {
			x.end(false)
		}
	}()
	x.watchContext()
	if err := x.connect(); err != nil {
		return nil, err
	}
	x.beginUpload()
	return x.receive()
}

func (x *trip) mayRetry() bool { return x.lost && replayable(x.request) }

// watchContext has the end of the request's context drop the connection, and so end any wait on it.
func (x *trip) watchContext() {
	ctx := x.request.Context()
	if ctx.Done() == nil {
		return
	}
	x.stopWatch = x.transport.loop.OnDone(ctx, func() { x.conn.Abort(context.Cause(ctx)) })
}

func (x *trip) connect() error {
	c := x.conn
	if !c.reused {
		if err := c.open(x.trace); err != nil {
			return err
		}
	}
	if x.trace.GotConn != nil {
		info := httptrace.GotConnInfo{Conn: &c.Conn, Reused: c.reused, WasIdle: c.reused}
		if c.reused {
			info.IdleTime = c.Loop.Elapsed() - c.idleSince
		}
		x.trace.GotConn(info)
	}
	return nil
}

// receive waits for the response. It takes no buffer before there is something to put in it.
func (x *trip) receive() (*http.Response, error) {
	c := x.conn
	if _, err := c.Peek(1); err != nil {
		x.lost = c.reused && !c.Closed() && (c.EOF() || c.Ended())
		if c.EOF() && !c.Closed() {
			return nil, errNoAnswer
		}
		return nil, err
	}
	if x.trace.GotFirstResponseByte != nil {
		x.trace.GotFirstResponseByte()
	}
	x.in = newInput(&c.Conn)
	x.in.beginHead(x.transport.options.MaxHeaderBytes)
	response, err := x.readFinalHead()
	switch fits := x.in.endHead(); {
	case !fits:
		return nil, errHeadTooLong
	case err == nil:
		x.attachBody(response)
		return response, nil
	case x.in.err != nil && !errors.Is(x.in.err, io.EOF):
		return nil, x.in.err
	}
	return nil, fmt.Errorf("http1: reading the response: %w", err)
}

// readFinalHead reads past the responses of the class 1xx.
func (x *trip) readFinalHead() (*http.Response, error) {
	for {
		response, err := http.ReadResponse(x.in.Reader, x.request)
		if err != nil {
			return nil, err
		}
		status := response.StatusCode
		if status/100 != 1 || status == http.StatusSwitchingProtocols {
			x.upload.decide(!response.Close && !x.request.Close)
			return response, nil
		}
		if status == http.StatusContinue && x.upload.decide(true) && x.trace.Got100Continue != nil {
			x.trace.Got100Continue()
		}
		if x.trace.Got1xxResponse != nil {
			if err := x.trace.Got1xxResponse(status, textproto.MIMEHeader(response.Header)); err != nil {
				return nil, err
			}
		}
	}
}

func (x *trip) attachBody(response *http.Response) {
	response.TLS = x.conn.tls
	x.lastOnConn = response.Close || response.StatusCode < 200 || x.asksToClose() ||
		hasFaultyFraming(x.in.consumedHead(), response.ProtoAtLeast(1, 1), response.TransferEncoding)
	switch {
	case switchesProtocol(response.StatusCode, response.Header):
		x.leaveContext()
		response.Body = switchedBody{&hijacked{Conn: &x.conn.Conn, buffered: x.in.Reader}}
	case response.Body == http.NoBody:
		// Chunks are announced on some answers that cannot have a body, and are then sent by some servers.
		x.lastOnConn = x.lastOnConn || response.TransferEncoding != nil && x.request.Method != http.MethodHead
		x.end(true)
	default:
		x.body = responseBody{trip: x, inner: response.Body}
		response.Body = &x.body
		if x.asksForGzip && strings.EqualFold(first(response.Header["Content-Encoding"]), "gzip") {
			delete(response.Header, "Content-Encoding")
			delete(response.Header, "Content-Length")
			response.Body, response.ContentLength, response.Uncompressed = &gzipBody{compressed: &x.body}, -1, true
		}
	}
}

func (x *trip) asksToClose() bool {
	return x.request.Close || x.transport.options.DisableKeepAlives || listsToken(x.request.Header["Connection"], "close")
}

func (x *trip) leaveContext() {
	x.over = true
	if x.stopWatch != nil {
		x.stopWatch()
	}
}

// end gives up the connection: to the pool if both messages are complete and nothing follows them.
func (x *trip) end(complete bool) {
	x.leaveContext()
	c, sent := x.conn, x.upload.end()
	switch {
	case !complete || !sent || c.Port.Queued() > 0:
		c.Abort(nil)
	case x.lastOnConn || !c.Usable() || c.EOF() || x.in.pending():
		c.hangUp()
	default:
		c.keep()
		if x.trace.PutIdleConn != nil {
			x.trace.PutIdleConn(nil)
		}
	}
	if x.in != nil && !x.body.reading {
		x.in.release()
	}
	x.in = nil
}
