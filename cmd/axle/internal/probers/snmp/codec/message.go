package codec

// Version is the number that stands for a version in a message.
type Version int32

// The versions.
const (
	V1  Version = 0
	V2c Version = 1
	V3  Version = 3
)

// Flags are those of a message of version 3.
type Flags byte

// The flags.
const (
	Signed     Flags = 1
	Encrypted  Flags = 2
	Reportable Flags = 4
)

const (
	// MaxSize is the largest message that a header asks for. UDP carries no more.
	MaxSize = 65507

	userBasedSecurity = 3
)

// A Message is a PDU in the envelope of its version.
type Message struct {
	Version   Version
	Community []byte // versions 1 and 2c
	Header    Header // version 3
	Scope     Scope  // likewise
	PDU       PDU
}

// Header is what a message of version 3 says before its scoped PDU.
type Header struct {
	ID          int32
	Flags       Flags
	EngineID    []byte
	Boots, Time int32
	User        []byte
	Digest      []byte
	Salt        []byte
}

// Scope says which of an agent's sets of objects is meant.
type Scope struct{ EngineID, Context []byte }

// Decode fills m from data, into which m then points. Of an encrypted message it returns the
// ciphertext, which is for DecodeScoped once it is decrypted. Decode reuses the room in m.PDU.Bindings.
func (m *Message) Decode(data []byte) (ciphertext []byte, err error) {
	*m = Message{PDU: PDU{Bindings: m.PDU.Bindings[:0]}}
	r := reader{rest: data}
	r.narrow(sequence)
	m.Version = Version(r.int32())
	switch m.Version {
	case V1, V2c:
		m.Community = r.expect(OctetString)
		return nil, m.PDU.decode(&r)
	case V3:
		m.Header.decode(&r)
	default:
		r.fail()
	}
	if m.Header.Flags&Encrypted != 0 {
		ciphertext = r.expect(OctetString)
		return ciphertext, r.err()
	}
	return nil, m.DecodeScoped(r.rest)
}

func (h *Header) decode(r *reader) {
	r.enter()
	h.ID = r.int32()
	r.int32() // the sender's largest message
	flags := r.expect(OctetString)
	if model := r.int32(); len(flags) != 1 || model != userBasedSecurity {
		r.fail()
		return
	}
	h.Flags = Flags(flags[0])
	s := reader{rest: r.expect(OctetString)}
	s.enter()
	h.EngineID, h.Boots, h.Time = s.expect(OctetString), s.int32(), s.int32()
	h.User, h.Digest, h.Salt = s.expect(OctetString), s.expect(OctetString), s.expect(OctetString)
	if s.failed || h.Flags&(Signed|Encrypted) == Encrypted {
		r.fail()
	}
}

// DecodeScoped fills m.Scope and m.PDU. It ignores the padding that a cipher may have added.
func (m *Message) DecodeScoped(data []byte) error {
	r := reader{rest: data}
	r.narrow(sequence)
	m.Scope = Scope{r.expect(OctetString), r.expect(OctetString)}
	return m.PDU.decode(&r)
}

// IDOf returns the number by which an answer is matched to its request: the
// header's in version 3, and the PDU's before. It reads no further than that.
func IDOf(data []byte) (id int32, ok bool) {
	r := reader{rest: data}
	r.enter()
	if Version(r.int32()) != V3 {
		r.next()
	}
	r.header()
	id = r.int32()
	return id, !r.failed
}

// DigestIn returns the part of a message of version 3 that holds its digest.
func DigestIn(data []byte) []byte {
	var h Header
	r := reader{rest: data}
	r.enter()
	r.int32()
	h.decode(&r)
	return h.Digest
}

// Append appends m. If the flags say that m is encrypted, ciphertext takes the place of its scope and PDU.
func (m *Message) Append(b, ciphertext []byte) []byte {
	b, start := open(b, sequence)
	b = appendInt32(b, int32(m.Version))
	switch {
	case m.Version != V3:
		b = m.PDU.appendTo(appendElement(b, OctetString, m.Community))
	case m.Header.Flags&Encrypted != 0:
		b = appendElement(m.Header.appendTo(b), OctetString, ciphertext)
	default:
		b = m.AppendScoped(m.Header.appendTo(b))
	}
	return finish(b, start)
}

func (h *Header) appendTo(b []byte) []byte {
	b, global := open(b, sequence)
	b = appendInt32(appendInt32(b, h.ID), MaxSize)
	b = appendInt32(append(b, byte(OctetString), 1, byte(h.Flags)), userBasedSecurity)
	b, wrapper := open(finish(b, global), OctetString)
	b, security := open(b, sequence)
	b = appendInt32(appendInt32(appendElement(b, OctetString, h.EngineID), h.Boots), h.Time)
	for _, field := range [...][]byte{h.User, h.Digest, h.Salt} {
		b = appendElement(b, OctetString, field)
	}
	return finish(finish(b, security), wrapper)
}

// AppendScoped appends m's scope and PDU, which is what a cipher encrypts.
func (m *Message) AppendScoped(b []byte) []byte {
	b, start := open(b, sequence)
	b = appendElement(appendElement(b, OctetString, m.Scope.EngineID), OctetString, m.Scope.Context)
	return finish(m.PDU.appendTo(b), start)
}
