package icmp

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// Where the fields of an echo message begin. The payload starts with a token,
// or as much of it as fits, that is new for each probe.
const checksumAt, identifierAt, sequenceAt, payloadAt = 2, 4, 6, 8

// An echo is the request that a module sends to one family. It is filled in
// anew for each use, so that sending and matching allocate nothing.
type echo struct {
	request   []byte
	replyType byte
}

func newEcho(v6 bool, payloadSize int) (*echo, error) {
	payload := bytes.Repeat([]byte("axle"), payloadSize/4+1)[:payloadSize]
	message := icmp.Message{Type: ipv4.ICMPTypeEcho, Body: &icmp.Echo{Data: payload}}
	e := &echo{replyType: byte(ipv4.ICMPTypeEchoReply)}
	if v6 {
		message.Type, e.replyType = ipv6.ICMPTypeEchoRequest, byte(ipv6.ICMPTypeEchoReply)
	}
	var err error
	e.request, err = message.Marshal(nil)
	if err != nil {
		return nil, err
	}
	clear(e.request[checksumAt : checksumAt+2]) // The port fills it in.
	return e, nil
}

// fill returns the request, which is valid until the next call.
func (e *echo) fill(identifier, sequence uint16, token uint64) []byte {
	var raw [8]byte
	binary.LittleEndian.PutUint64(raw[:], token)
	binary.BigEndian.PutUint16(e.request[identifierAt:], identifier)
	binary.BigEndian.PutUint16(e.request[sequenceAt:], sequence)
	copy(e.request[payloadAt:], raw[:])
	return e.request
}

// isAnsweredBy leaves out the identifier, which a ping socket overwrites.
func (e *echo) isAnsweredBy(reply []byte, token uint64) bool {
	return reply[0] == e.replyType && reply[1] == 0 &&
		bytes.Equal(reply[payloadAt:], e.fill(0, sequenceOf(reply), token)[payloadAt:])
}

func sequenceOf(message []byte) uint16 { return binary.BigEndian.Uint16(message[sequenceAt:]) }
