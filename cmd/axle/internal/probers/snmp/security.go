package snmp

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/pool"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/usm"
)

// maxCorrections is how often one request is made again because the agent has reported another engine or time.
const maxCorrections = 3

var (
	errNoResponse = probe.Failf(probe.Mismatch, "what came back is not a response to the request")
	errNoEngine   = probe.Failf(probe.Parse, "the agent gave no engine ID")
	errDowngraded = probe.Failf(probe.Auth, "the answer is less secure than security_level demands")
)

var refusals = map[usm.Refusal]string{
	usm.UnsupportedLevel: "the agent does not offer this security_level to the user",
	usm.NotInTimeWindow:  "the agent goes on refusing its own clock",
	usm.UnknownUser:      "the agent does not know the user",
	usm.UnknownEngine:    "the agent goes on refusing its own engine ID",
	usm.WrongDigest:      "the agent refused the signature: password or auth_protocol is wrong",
	usm.DecryptionError:  "the agent cannot decrypt the request: priv_password or priv_protocol is wrong",
}

// A session is what the polls of one target with one auth know of its engine. It is for their loop.
type session struct {
	engine *engine // nil until it is discovered
}

type sessionKey struct{ auth, target string }

func (*session) KeepFor() time.Duration { return pool.Linger }
func (*session) Retire()                {}

// An engine is an agent's identity and clock, with a user's keys for it.
type engine struct {
	keys        *usm.Keys
	user        usm.Credentials
	boots, time int32
	heard       time.Time // when its clock showed that time
}

func (e *engine) setClock(h *codec.Header, now time.Time) {
	e.boots, e.time, e.heard = h.Boots, h.Time, now
}

// security is the part of a client that proves who it is.
type security struct {
	*credentials
	scope      codec.Scope // an empty EngineID stands for the agent's own
	session    *session    // of version 3
	engine     *engine     // of the present request; nil in discovery
	discovered bool        // in this poll
}

func (s *security) seal(b []byte, m *codec.Message, now time.Time) []byte {
	e := s.engine
	if e == nil {
		return m.Append(b, nil)
	}
	m.Header.Boots, m.Header.Time = e.boots, e.time+int32(now.Sub(e.heard)/time.Second)
	return e.keys.Seal(b, m)
}

// askSecurely is exchange for version 3. It discovers the engine if that is not known, and follows its reboots.
func (c *client) askSecurely(request codec.PDU) error {
	c.engine = c.session.engine
	if c.engine == nil || c.engine.user != c.user.Credentials {
		if err := c.discover(); err != nil {
			return err
		}
	}
	for corrections := 0; ; corrections++ {
		c.request = codec.Message{Version: codec.V3, Header: codec.Header{Flags: c.user.Level() | codec.Reportable}, Scope: c.scope, PDU: request}
		if len(c.scope.EngineID) == 0 {
			c.request.Scope.EngineID = c.engine.keys.EngineID
		}
		if err := c.exchange(); err != nil {
			if probe.ReasonOf(err).OfTarget() {
				c.session.engine = nil // some agents ignore a request for an engine that they no longer are
			}
			return err
		}
		if c.answer.PDU.Type == codec.Response {
			return nil
		}
		if err := c.heedReport(corrections < maxCorrections); err != nil {
			return err
		}
	}
}

func (c *client) discover() error {
	c.engine = nil
	c.request = codec.Message{Version: codec.V3, Header: codec.Header{Flags: codec.Reportable}, PDU: codec.PDU{Type: codec.Get}}
	if err := c.exchange(); err != nil {
		return err
	}
	return c.adoptEngine()
}

// adoptEngine takes the engine that the answer names.
func (c *client) adoptEngine() error {
	h := &c.answer.Header
	if len(h.EngineID) == 0 {
		return errNoEngine
	}
	keys, err := c.user.Localise(h.EngineID, c.run.Loop.Rand().Uint64())
	if err != nil {
		return probe.Fail(probe.Local, err)
	}
	c.engine, c.discovered = &engine{keys: keys, user: c.user.Credentials}, true
	c.engine.setClock(h, c.answeredAt)
	c.session.engine = c.engine
	return nil
}

// heedReport returns nil if it has corrected what the agent refused the request for.
func (c *client) heedReport(mayCorrect bool) error {
	h, report := &c.answer.Header, c.answer.PDU.Bindings
	if len(report) == 0 {
		return probe.Failf(probe.Status, "the agent refused the request with an empty report")
	}
	refusal := usm.RefusalOf(report[0].Name)
	switch {
	case mayCorrect && len(h.EngineID) > 0 && !bytes.Equal(h.EngineID, c.engine.keys.EngineID):
		return c.adoptEngine()
	case mayCorrect && refusal == usm.NotInTimeWindow:
		c.engine.setClock(h, c.answeredAt)
		return nil
	case mayCorrect && refusal == usm.UnknownEngine:
		return c.discover()
	case refusal != 0:
		return probe.Failf(probe.Auth, "%s", refusals[refusal])
	case report[0].Name.Below(unknownContexts):
		return probe.Failf(probe.Status, "the agent does not know the context")
	}
	return probe.Failf(probe.Status, "the agent refused the request with a report of %v", report[0].Name)
}

// unknownContexts is snmpUnknownContexts of RFC 3413.
var unknownContexts = codec.OID{0x2b, 6, 1, 6, 3, 12, 1, 5}

// verify opens c.answer. A report need not be authentic, since an agent that
// refuses the user has no key to sign with. Nothing in a report becomes a sample.
func (c *client) verify(ciphertext []byte, now time.Time) error {
	h, pdu := &c.answer.Header, &c.answer.PDU
	if pdu.Type == codec.Report || c.engine == nil && pdu.Type == codec.Response {
		return nil
	}
	if c.engine == nil {
		return errNoResponse
	}
	switch err := c.engine.keys.Open(c.in, &c.answer, ciphertext); {
	case errors.Is(err, codec.ErrMalformed):
		return errMalformed
	case err != nil:
		return probe.Fail(probe.Auth, err)
	case pdu.Type == codec.Report:
		return nil
	case h.Flags&(codec.Signed|codec.Encrypted) != c.user.Level():
		return errDowngraded
	case pdu.Type != codec.Response || pdu.ID != c.id:
		return errNoResponse
	}
	c.engine.setClock(h, now)
	return nil
}

// explainSilence is for an agent that has never answered a request of this poll.
func (s *security) explainSilence() error {
	const ignores = "the agent answers discovery and ignores requests, so "
	switch {
	case s.version != codec.V3:
		return probe.Failf(probe.Timeout, "no answer came: the agent is down, or ignores this community, version or source address")
	case s.discovered && len(s.scope.Context)+len(s.scope.EngineID) > 0:
		return probe.Fail(probe.Auth, probe.During(ignores+"the context, priv_password or priv_protocol is most likely wrong", context.DeadlineExceeded))
	case s.discovered && s.user.Cipher != nil:
		return probe.Fail(probe.Auth, probe.During(ignores+"priv_password or priv_protocol is most likely wrong", context.DeadlineExceeded))
	}
	return probe.Failf(probe.Timeout, "no answer came")
}
