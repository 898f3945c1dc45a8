package websocket

import (
	"fmt"
	"unicode/utf8"
)

var invalidText = &violation{closeInvalidText, "a text message is not UTF-8"}

// decoder turns a stream of frames into messages and control frames. It does no I/O.
type decoder struct {
	maxMessage int
	masked     bool      // the frames come from a client
	partial    *assembly // nil between messages
}

// assembly is a message that is arriving in pieces.
type assembly struct {
	opcode opcode
	data   []byte
	valid  int    // how much of a text is known to be UTF-8
	frame  header // the latest, with the length and the key of what is still to come
}

// decoded is a whole message or a control frame. Its opcode is opContinuation if there is neither yet.
type decoded struct {
	opcode  opcode
	payload []byte
	owned   bool // the payload is no part of the input, so it may be kept
}

// next takes one step through b, and returns how many bytes it used. If that is none, it needs more input. A message
// that lies whole in b is unmasked in place, and not copied.
func (d *decoder) next(b []byte) (out decoded, used int, v *violation) {
	if a := d.partial; a != nil && a.frame.length > 0 {
		return d.assemble(b)
	}
	h, size, v := parseHeader(b, d.masked)
	if size == 0 {
		return out, 0, v
	}
	if v := d.checkPlace(h); v != nil {
		return out, 0, v
	}
	b = b[size:]
	switch arrived := uint64(len(b)) >= h.length; {
	case arrived && h.final && h.opcode != opContinuation:
		payload := b[:h.length:h.length]
		h.key.apply(payload)
		if h.opcode == opText && !utf8.Valid(payload) {
			return out, 0, invalidText
		}
		return decoded{opcode: h.opcode, payload: payload}, size + len(payload), nil
	case h.opcode.isControl():
		return out, 0, nil
	case d.partial == nil:
		d.partial = &assembly{opcode: h.opcode}
	}
	d.partial.frame = h
	out, used, v = d.assemble(b)
	return out, size + used, v
}

// checkPlace refuses a frame that cannot follow the frames before it.
func (d *decoder) checkPlace(h header) *violation {
	room := d.maxMessage
	switch {
	case h.opcode.isControl():
		return nil
	case d.partial == nil && h.opcode == opContinuation:
		return protocolError("a continuation frame has no message to continue")
	case d.partial != nil && h.opcode != opContinuation:
		return protocolError("a message begins inside another")
	case d.partial != nil:
		room -= len(d.partial.data)
	}
	if h.length > uint64(room) {
		return &violation{closeTooLong, fmt.Sprintf("the limit is %d bytes", d.maxMessage)}
	}
	return nil
}

// assemble adds what b has of the current frame to the partial message.
func (d *decoder) assemble(b []byte) (out decoded, used int, v *violation) {
	a := d.partial
	used = min(len(b), int(a.frame.length))
	a.reserve(used, d.maxMessage)
	a.data = append(a.data, b[:used]...)
	a.frame.key = a.frame.key.apply(a.data[len(a.data)-used:])
	a.frame.length -= uint64(used)
	whole := a.frame.final && a.frame.length == 0
	switch {
	case a.opcode == opText && !a.checkText(whole):
		return out, used, invalidText
	case whole:
		d.partial = nil
		return decoded{opcode: a.opcode, payload: a.data, owned: true}, used, nil
	}
	return out, used, nil
}

// reserve makes room for n more bytes. The buffer grows with what has arrived, since a header may claim any length, and
// never beyond what the message can have.
func (a *assembly) reserve(n, maxMessage int) {
	needed := len(a.data) + n
	if needed <= cap(a.data) {
		return
	}
	most := maxMessage
	if a.frame.final {
		most = len(a.data) + int(a.frame.length)
	}
	const growth = 4
	size := most
	if needed < most/growth {
		size = growth * needed
	}
	a.data = append(make([]byte, 0, size), a.data...)
}

// checkText reports whether the text so far is UTF-8. Unless the text is whole, its last character may be unfinished.
func (a *assembly) checkText(whole bool) bool {
	fresh := a.data[a.valid:]
	if !whole {
		fresh = withoutUnfinishedRune(fresh)
	}
	a.valid += len(fresh)
	return utf8.Valid(fresh)
}

// withoutUnfinishedRune cuts off the start of a character that further bytes could still make valid.
func withoutUnfinishedRune(b []byte) []byte {
	for i := len(b) - 1; i >= 0 && i > len(b)-utf8.UTFMax; i-- {
		if utf8.RuneStart(b[i]) && !utf8.FullRune(b[i:]) {
			return b[:i]
		}
	}
	return b
}
