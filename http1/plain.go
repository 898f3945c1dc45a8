package http1

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
)

// Most requests are a GET with a few ordinary fields, and arrive in one piece. The short cut here reads those with a
// few allocations. It takes only what it is sure of, and leaves everything else, every error included, to net/http's
// parser. A fuzz test holds the two equal.

// maxPlainFields is how many fields a request may have on the short cut.
const maxPlainFields = 32

// pathBytes stand for themselves in a path, and url.URL does not escape them.
var pathBytes = alphanumericAnd("-._~/$&+,:;=@")

// exchange holds what a plain request needs, so that one allocation serves. A handler may keep its request, so an
// exchange is never used again.
type exchange struct {
	request  http.Request
	url      url.URL
	response response
	values   [4]string
}

// plainParser is the scratch space of the short cut.
type plainParser struct {
	fields [maxPlainFields]fieldSpan
}

// fieldSpan is where a field lies in the head.
type fieldSpan struct {
	name, colon, value, end int
	canonical               bool // the name is in the case that http.Header uses
}

// parse reads the request at the start of b, and returns the size of its head. The exchange is nil if the request is not
// plain, or has not arrived in full.
func (p *plainParser) parse(b []byte) (x *exchange, size int) {
	method, targetEnd := scanRequestLine(b)
	if method == "" {
		return nil, 0
	}
	fields, size := p.scanFields(b, targetEnd+len(plainVersion))
	if size == 0 {
		return nil, 0
	}
	head := copyHead(b[:size], fields)
	x = new(exchange)
	r := &x.request
	r.Method, r.RequestURI, r.Body = method, head[len(method)+1:targetEnd], http.NoBody
	r.Proto, r.ProtoMajor, r.ProtoMinor = "HTTP/1.1", 1, 1
	if !x.setURL() || !x.setHeader(head, fields) {
		return nil, 0
	}
	return x, size
}

const plainVersion = " HTTP/1.1\r\n"

// scanRequestLine returns no method unless the line is a GET or HEAD of a path, in HTTP/1.1.
func scanRequestLine(b []byte) (method string, targetEnd int) {
	switch {
	case bytes.HasPrefix(b, []byte("GET /")):
		method = http.MethodGet
	case bytes.HasPrefix(b, []byte("HEAD /")):
		method = http.MethodHead
	default:
		return "", 0
	}
	i := len(method) + 1
	for i < len(b) && ' ' < b[i] && b[i] < 0x7f {
		i++
	}
	if !bytes.HasPrefix(b[i:], []byte(plainVersion)) {
		return "", 0
	}
	return method, i
}

// scanFields finds the fields from b[i] on, and the end of the head. That is zero if any field is out of the ordinary.
func (p *plainParser) scanFields(b []byte, i int) (fields []fieldSpan, end int) {
	for n := range p.fields {
		if isLineEnd(b, i) {
			return p.fields[:n], i + 2
		}
		i = p.fields[n].scan(b, i)
		if i == 0 {
			break
		}
	}
	return nil, 0
}

func isLineEnd(b []byte, i int) bool { return i+1 < len(b) && b[i] == '\r' && b[i+1] == '\n' }

// scan reads the line at b[i], and returns the start of the next, or zero.
func (f *fieldSpan) scan(b []byte, i int) (next int) {
	f.name, f.canonical = i, true
	for previous := byte('-'); i < len(b) && tokenBytes[b[i]]; i++ {
		f.canonical = f.canonical && b[i] == canonicalCase(previous, b[i])
		previous = b[i]
	}
	if i == f.name || i+1 >= len(b) || b[i] != ':' || b[i+1] != ' ' {
		return 0
	}
	f.colon, f.value = i, i+2
	i = f.value + printablePrefix(b[f.value:])
	if !isLineEnd(b, i) || b[f.value] == ' ' || b[i-1] == ' ' && i > f.value {
		return 0
	}
	f.end = i
	return i + 2
}

// printablePrefix returns how many bytes at the start of b are printable ASCII.
func printablePrefix(b []byte) int {
	for i, c := range b {
		if c < ' ' || c >= 0x7f {
			return i
		}
	}
	return len(b)
}

// canonicalCase returns c as it stands in a canonical name, after the byte previous.
func canonicalCase(previous, c byte) byte {
	switch {
	case previous == '-' && 'a' <= c && c <= 'z':
		return c - 'a' + 'A'
	case previous != '-' && 'A' <= c && c <= 'Z':
		return c - 'A' + 'a'
	}
	return c
}

// copyHead returns the head with its names in canonical case. All the request's strings are parts of the result.
func copyHead(b []byte, fields []fieldSpan) string {
	for _, f := range fields {
		if f.canonical {
			continue
		}
		// Should net/http's parser get this input after all, the case of a name makes no difference to it.
		previous := byte('-')
		for i, c := range b[f.name:f.colon] {
			b[f.name+i], previous = canonicalCase(previous, c), c
		}
	}
	return string(b)
}

func (x *exchange) setURL() bool {
	r := &x.request
	path, query, hasQuery := strings.Cut(r.RequestURI, "?")
	if pathBytes.covers(path) && (query != "" || !hasQuery) {
		x.url.Path, x.url.RawQuery = path, query
		r.URL = &x.url
		return true
	}
	var err error
	r.URL, err = url.ParseRequestURI(r.RequestURI)
	return err == nil
}

// setHeader reports false if a field is repeated, or bears on the body or on the end of the connection.
func (x *exchange) setHeader(head string, fields []fieldSpan) bool {
	r, values := &x.request, x.values[:0]
	if others := len(fields) - 1; others > cap(values) {
		values = make([]string, 0, others)
	}
	r.Header = make(http.Header, max(len(fields)-1, 0))
	for _, f := range fields {
		name, value := head[f.name:f.colon], head[f.value:f.end]
		switch name {
		case "Host":
			r.Host = value
			continue
		case "Content-Length", "Transfer-Encoding", "Trailer", "Pragma", "Expect":
			return false
		case "Connection":
			if !strings.EqualFold(value, "keep-alive") && !strings.EqualFold(value, "upgrade") {
				return false
			}
		}
		values = append(values, value)
		r.Header[name] = values[len(values)-1 : len(values) : len(values)]
	}
	return len(r.Header) == len(fields)-1 && len(values) == len(r.Header) && r.Host != "" && hostBytes.covers(r.Host)
}
