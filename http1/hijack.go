package http1

import (
	"bufio"
	"bytes"
	"cmp"
	"net"

	"github.com/axle/axle/internal/coconn"
	"github.com/axle/axle/internal/upgrade"
)

// Hijack implements http.Hijacker. The reader, which may hold input, goes with the connection.
func (r *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	err := r.admit()
	if err == nil && r.status != 0 {
		err = r.FlushError()
	}
	if err != nil {
		return nil, nil, err
	}
	c := r.conn
	if !c.Ended() {
		c.server.forget(c)
	}
	r.forgoContinue()
	c.hijacked, c.current, r.worker.retired = true, nil, true
	c.ClearLimits()
	c.Settings = &c.server.hijackedSettings
	raw := &hijacked{&c.Conn, r.worker.in.Reader, &c.server.upgraded}
	return raw, bufio.NewReadWriter(raw.buffered, bufio.NewWriter(raw)), nil
}

// hijacked is a connection that no longer speaks HTTP.
type hijacked struct {
	*coconn.Conn
	buffered *bufio.Reader
	roster   *upgrade.Roster // nil for a client
}

// HandOver implements upgrade.Source.
func (h *hijacked) HandOver() (upgrade.Handover, error) {
	if !h.Usable() {
		return upgrade.Handover{}, cmp.Or(h.Port.Err(), net.ErrClosed)
	}
	input, _ := h.buffered.Peek(h.buffered.Buffered())
	return upgrade.Handover{Loop: h.Loop, Port: h.Port, Input: bytes.Clone(input), EOF: h.EOF(), Roster: h.roster}, nil
}

// switchedBody is the body of a response that switches protocols: the connection itself, which can be written to.
type switchedBody struct{ *hijacked }

func (b switchedBody) Read(p []byte) (int, error) { return b.buffered.Read(p) }
