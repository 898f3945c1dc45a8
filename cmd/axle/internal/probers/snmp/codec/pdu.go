package codec

import "strconv"

// The types of PDU.
const (
	Get      Type = 0xa0
	GetNext  Type = 0xa1
	Response Type = 0xa2
	GetBulk  Type = 0xa5
	Report   Type = 0xa8
)

// Status is the error-status of a response.
type Status int32

// The statuses that a poller tells apart.
const (
	NoError            Status = 0
	TooBig             Status = 1
	NoSuchName         Status = 2
	GenErr             Status = 5
	NoAccess           Status = 6
	AuthorizationError Status = 16
)

var statusNames = [...]string{
	"noError", "tooBig", "noSuchName", "badValue", "readOnly", "genErr", "noAccess", "wrongType", "wrongLength", "wrongEncoding", "wrongValue",
	"noCreation", "inconsistentValue", "resourceUnavailable", "commitFailed", "undoFailed", "authorizationError", "notWritable", "inconsistentName",
}

// String returns the name that RFC 3416 gives the status.
func (s Status) String() string {
	if s >= 0 && int(s) < len(statusNames) {
		return statusNames[s]
	}
	return "error " + strconv.Itoa(int(s))
}

// A Binding is an object's name with its value.
type Binding struct {
	Name OID
	Value
}

// A PDU is a request or an answer.
type PDU struct {
	Type     Type
	ID       int32
	Status   Status // in GetBulk, the number of non-repeaters
	Index    int32  // of the binding that Status is about, from 1; in GetBulk, the most repetitions
	Bindings []Binding
}

// decode reuses the room in p.Bindings. It does not judge values, so that a bad one costs only itself.
func (p *PDU) decode(r *reader) error {
	pdu := r.next()
	if r.failed {
		return ErrMalformed
	}
	r.rest = pdu.Data
	p.Type, p.ID, p.Status, p.Index = pdu.Type, r.int32(), Status(r.int32()), r.int32()
	p.Bindings = p.Bindings[:0]
	list := r.expect(sequence)
	if len(r.rest) > 0 { // the list's length leaves bindings out
		return ErrMalformed
	}
	for r.rest = list; len(r.rest) > 0; {
		r.enter()
		b := Binding{decodeOID(r.expect(ObjectIdentifier)), r.next()}
		if b.Name == nil {
			return ErrMalformed
		}
		p.Bindings = append(p.Bindings, b)
	}
	return r.err()
}

func (p *PDU) appendTo(b []byte) []byte {
	b, pdu := open(b, p.Type)
	b = appendInt32(appendInt32(appendInt32(b, p.ID), int32(p.Status)), p.Index)
	b, list := open(b, sequence)
	for i := range p.Bindings {
		var start int
		binding := &p.Bindings[i]
		b, start = open(b, sequence)
		b = finish(appendElement(appendElement(b, ObjectIdentifier, binding.Name), binding.Type, binding.Data), start)
	}
	return finish(finish(b, list), pdu)
}
