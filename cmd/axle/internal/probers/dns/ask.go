package dns

import (
	"crypto/tls"
	"encoding/binary"
	"net"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

const (
	headerSize = 12
	lengthSize = 2 // before each message on a stream
)

// A prober runs one module's probes on one loop.
type prober struct {
	*settings
	tls *probe.Fresh[*tls.Config]
}

// An exchange is what one probe has found.
type exchange struct {
	resolve, connect, request time.Duration
	answer                    dns.Msg
	answered                  bool
}

func (a *prober) Probe(r *probe.Run) error {
	probe.GrowStack()
	var x exchange
	err := a.ask(r, &x)
	a.report(&r.Report, &x)
	if err != nil {
		return err
	}
	return a.judge(&r.Report, &x.answer)
}

// ask uses a new socket, so that each query has a source port of its own, and
// the kernel turns away what comes from any other address.
func (a *prober) ask(r *probe.Run, x *exchange) error {
	host, service, err := a.Endpoint(r.Target)
	if err != nil {
		return err
	}
	began := r.Loop.Now()
	ip, err := r.Resolve(host, &a.Family)
	if err != nil {
		return err
	}
	resolved := r.Loop.Now()
	x.resolve = resolved.Sub(began)
	conn, err := a.connect(r, host, net.JoinHostPort(ip.String(), service))
	connected := r.Loop.Now()
	x.connect = connected.Sub(resolved)
	if err != nil {
		return err
	}
	err = a.converse(r, conn, &x.answer)
	x.request, x.answered = r.Loop.Now().Sub(connected), err == nil
	if err != nil {
		conn.Abort()
		return err
	}
	conn.Close()
	return nil
}

func (a *prober) connect(r *probe.Run, host, address string) (*stream.Conn, error) {
	var secure *tls.Config
	if a.OverTLS {
		shared, err := a.tls.Get(r)
		if err != nil {
			return nil, err
		}
		secure = r.WatchTLS(shared, host)
	}
	conn, err := r.Dial(a.Transport, address, port.Options{Source: a.Source, ReadLimit: 2 * dns.MaxMsgSize})
	if err != nil || secure == nil {
		return conn, err
	}
	if err := conn.StartTLS(secure); err != nil {
		conn.Abort()
		return nil, probe.BlameUnlessLate(probe.TLS, probe.During("in the TLS handshake", err))
	}
	return conn, nil
}

func (a *prober) converse(r *probe.Run, conn *stream.Conn, answer *dns.Msg) error {
	id := uint16(r.Loop.Rand().Uint32())
	framed := binary.BigEndian.AppendUint16(make([]byte, 0, lengthSize+len(a.query)), uint16(len(a.query)))
	framed = append(binary.BigEndian.AppendUint16(framed, id), a.query[2:]...)
	read := a.readStream
	if a.Transport == "udp" {
		framed, read = framed[lengthSize:], a.readDatagrams
	}
	r.Note(a.summary)
	if _, err := conn.Write(framed); err != nil {
		return probe.During("sending the query", err)
	}
	return read(r, conn, id, answer)
}

// readDatagrams passes over whatever is not the answer, as a resolver must.
func (a *prober) readDatagrams(r *probe.Run, conn *stream.Conn, id uint16, answer *dns.Msg) error {
	for {
		message, err := conn.Peek(1)
		if err != nil {
			return probe.During("waiting for the answer", err)
		}
		foreign, err := a.unpack(message, id, answer)
		conn.Consume(len(message))
		if foreign == "" {
			return err
		}
		r.Note("ignored " + foreign)
	}
}

func (a *prober) readStream(_ *probe.Run, conn *stream.Conn, id uint16, answer *dns.Msg) error {
	data, err := conn.Peek(lengthSize)
	end := 0
	if err == nil {
		end = lengthSize + int(binary.BigEndian.Uint16(data))
		data, err = conn.Peek(end)
	}
	if err != nil {
		return probe.During("waiting for the answer", err)
	}
	foreign, err := a.unpack(data[lengthSize:end], id, answer)
	if foreign != "" {
		return probe.Failf(probe.Parse, "the server sent %s", foreign)
	}
	return err
}

// unpack reads the answer to the query, or else says what the message is.
func (a *prober) unpack(message []byte, id uint16, answer *dns.Msg) (foreign string, err error) {
	if len(message) < headerSize {
		return "something too short for a DNS message", nil
	}
	if binary.BigEndian.Uint16(message) != id {
		return "a message with another id", nil
	}
	*answer = dns.Msg{}
	switch err := answer.Unpack(message); {
	case !answer.Response:
		return "a message that is no answer", nil
	case len(answer.Question) > 0 && !sameQuestion(answer.Question[0], a.question):
		return "the answer to another question", nil
	case err != nil && answer.Truncated:
		return "", probe.Failf(probe.Limit, "the answer is cut short; %s", useTCP)
	case err != nil:
		return "", probe.Failf(probe.Parse, "the answer is malformed: %w", err)
	}
	return "", flawOf(message, answer)
}

// flawOf finds what the library lets pass in a message that it could unpack.
func flawOf(message []byte, answer *dns.Msg) error {
	const countsAt = 4
	if answer.Opcode != dns.OpcodeQuery {
		return probe.Failf(probe.Parse, "the answer has opcode %d, and so is not that of a query", answer.Opcode)
	}
	if answer.Truncated {
		return nil
	}
	for i, held := range []int{len(answer.Question), len(answer.Answer), len(answer.Ns), len(answer.Extra)} {
		// Some servers refuse a query with a copy of its header alone.
		refusal := i == 0 && answer.Rcode != dns.RcodeSuccess
		if promised := int(binary.BigEndian.Uint16(message[countsAt+2*i:])); held != promised && !refusal {
			return probe.Failf(probe.Parse, "the answer is malformed: a section holds %d of the %d entries that the header claims", held, promised)
		}
	}
	if len(answer.Question) == 0 && answer.Rcode == dns.RcodeSuccess {
		return probe.Failf(probe.Parse, "the answer does not repeat the question")
	}
	return nil
}

func sameQuestion(a, b dns.Question) bool {
	return a.Qtype == b.Qtype && a.Qclass == b.Qclass && strings.EqualFold(a.Name, b.Name)
}
