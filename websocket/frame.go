package websocket

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// opcode is the kind of a frame (RFC 6455, section 5.2).
type opcode uint8

const (
	opContinuation opcode = 0
	opText         opcode = 1
	opBinary       opcode = 2
	opClose        opcode = 8
	opPing         opcode = 9
	opPong         opcode = 10
)

func (op opcode) isControl() bool { return op >= opClose }

const (
	// These are in a frame's first byte.
	finalBit, reservedBits, opcodeBits = 0x80, 0x70, 0x0f
	// These are in its second byte. Two lengths say that the real one follows, in 16 or in 64 bits.
	maskBit, lengthBits = 0x80, 0x7f
	length16, length64  = 126, 127

	maxHeader         = 14
	maxControlPayload = 125
)

// header is what comes before a frame's payload.
type header struct {
	opcode opcode
	final  bool
	length uint64
	key    maskKey // zero, which changes nothing, if the frame is not masked
}

// parseHeader reads the header at the start of b. The size is zero if the header has not arrived in full.
func parseHeader(b []byte, masked bool) (h header, size int, v *violation) {
	if len(b) < 2 {
		return h, 0, nil
	}
	if v := checkHeaderStart(b[0], b[1], masked); v != nil {
		return h, 0, v
	}
	h = header{opcode: opcode(b[0] & opcodeBits), final: b[0]&finalBit != 0, length: uint64(b[1] & lengthBits)}
	switch {
	case h.length < length16:
		size = 2
	case h.length == length16 && len(b) >= 4:
		size, h.length = 4, uint64(binary.BigEndian.Uint16(b[2:]))
	case h.length == length64 && len(b) >= 10:
		size, h.length = 10, binary.BigEndian.Uint64(b[2:])
	default:
		return h, 0, nil
	}
	switch {
	case h.length > math.MaxInt64:
		return h, 0, protocolError("the length of a frame has its highest bit set")
	case !masked:
		return h, size, nil
	case len(b) < size+4:
		return h, 0, nil
	}
	h.key = maskKey(binary.LittleEndian.Uint32(b[size:]))
	return h, size + 4, nil
}

func checkHeaderStart(first, second byte, masked bool) *violation {
	switch op := opcode(first & opcodeBits); {
	case first&reservedBits != 0:
		return protocolError("a reserved bit is set")
	case op > opBinary && op < opClose, op > opPong:
		return protocolError("an opcode is reserved")
	case masked && second&maskBit == 0:
		return protocolError("a frame from the client is not masked")
	case !masked && second&maskBit != 0:
		return protocolError("a frame from the server is masked")
	case op.isControl() && first&finalBit == 0:
		return protocolError("a control frame is fragmented")
	case op.isControl() && second&lengthBits > maxControlPayload:
		return protocolError("a control frame is longer than 125 bytes")
	}
	return nil
}

// appendHeader appends the header of a final frame that is not masked.
func appendHeader(b []byte, op opcode, length int) []byte {
	first := finalBit | byte(op)
	switch {
	case length < length16:
		return append(b, first, byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(b, first, length16), uint16(length))
	}
	return binary.BigEndian.AppendUint64(append(b, first, length64), uint64(length))
}

// maskKey holds the four bytes of a mask, with the next one to use in its lowest bits.
type maskKey uint32

// apply masks or unmasks b in place, and returns the key for the bytes that follow.
func (key maskKey) apply(b []byte) maskKey {
	if key == 0 {
		return 0
	}
	order, wide := binary.LittleEndian, uint64(key)<<32|uint64(key)
	for ; len(b) >= 32; b = b[32:] {
		order.PutUint64(b, order.Uint64(b)^wide)
		order.PutUint64(b[8:], order.Uint64(b[8:])^wide)
		order.PutUint64(b[16:], order.Uint64(b[16:])^wide)
		order.PutUint64(b[24:], order.Uint64(b[24:])^wide)
	}
	for ; len(b) >= 8; b = b[8:] {
		order.PutUint64(b, order.Uint64(b)^wide)
	}
	for i := range b {
		b[i] ^= byte(key)
		key = maskKey(bits.RotateLeft32(uint32(key), -8))
	}
	return key
}

// closePayload returns the payload of a close frame. It cuts the reason to fit, between two characters.
func closePayload(code int, reason string) []byte {
	if code == CloseNoCode {
		return nil
	}
	reason = strings.ToValidUTF8(reason, string(utf8.RuneError))
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxControlPayload-2)], "")
	return append(binary.BigEndian.AppendUint16(nil, uint16(code)), reason...)
}

func parseClose(payload []byte) (*CloseError, *violation) {
	switch {
	case len(payload) == 0:
		return &CloseError{Code: CloseNoCode}, nil
	case len(payload) == 1:
		return nil, protocolError("a close frame has half a code")
	}
	code, reason := int(binary.BigEndian.Uint16(payload)), payload[2:]
	switch {
	case !isSendable(code):
		return nil, protocolError("a close frame has a code that may not be sent")
	case !utf8.Valid(reason):
		return nil, &violation{closeInvalidText, "the reason in a close frame is not UTF-8"}
	}
	return &CloseError{Code: code, Reason: string(reason)}, nil
}
