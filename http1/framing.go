package http1

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// maxUnchunked is the longest body whose length the server works out for its handler.
const maxUnchunked = 2 << 10

// fields is a response's header as it stood at WriteHeader. Those fields that depend on the framing are kept apart.
type fields struct {
	lines                                   []byte
	connection, coding, contentType, length []string
	trailers                                []string // the names that Trailer declares

	hasType, hasLength, hasDate, hasTrailers, encoded bool

	sorted []field
}

type field struct {
	name   string
	values []string
}

// take notes a header. The lines are sorted, so that the same header always gives the same bytes.
func (f *fields) take(header http.Header) {
	*f = fields{lines: emptied(f.lines), trailers: f.trailers[:0], sorted: f.sorted[:0]}
	for name, values := range header {
		switch name {
		case "Connection":
			f.connection = values
		case "Transfer-Encoding":
			f.coding = values
		case "Content-Type":
			f.contentType, f.hasType = values, true
		case "Content-Length":
			f.length, f.hasLength = values, true
		default:
			f.sorted = append(f.sorted, field{name, values})
		}
	}
	slices.SortFunc(f.sorted, func(a, b field) int { return cmp.Compare(a.name, b.name) })
	for _, other := range f.sorted {
		f.note(other)
		f.lines = appendField(f.lines, other.name, other.values...)
	}
	clear(f.sorted)
}

func (f *fields) note(other field) {
	switch other.name {
	case "Date":
		f.hasDate = true
	case "Content-Encoding":
		f.encoded = first(other.values) != ""
	case "Trailer":
		for name := range strings.FieldsFuncSeq(strings.Join(other.values, ","), isListSeparator) {
			f.trailers, f.hasTrailers = append(f.trailers, http.CanonicalHeaderKey(name)), true
		}
	default:
		f.hasTrailers = f.hasTrailers || strings.HasPrefix(other.name, http.TrailerPrefix)
	}
}

func allowsBody(status int) bool {
	return status >= 200 && status != http.StatusNoContent && status != http.StatusNotModified
}

// setStatus fixes the status and the header. They are sent with the first of the body.
func (r *response) setStatus(status int) {
	r.status = status
	r.forgoContinue()
	f := &r.worker.fields
	f.take(r.header)
	var ok bool
	r.length, ok = declaredLength(f.length)
	if !ok {
		r.conn.Loop.Logger().Warn("http1: a handler's Content-Length is no length, and is left out", "value", first(f.length))
	}
}

// inform sends a response of the class 1xx, which another will follow. HTTP/1.0 has none.
func (r *response) inform(status int) {
	if r.isHTTP10 {
		return
	}
	if status == http.StatusContinue {
		r.forgoContinue()
	}
	f := &r.worker.fields
	f.take(r.header)
	b := append(r.appendStatusLine(nil, status), f.lines...)
	b = appendField(appendField(b, "Connection", f.connection...), "Content-Type", f.contentType...)
	r.writing = true
	defer r.endWrite()
	_ = r.send(append(b, "\r\n"...)) // The next Write gives the error too.
}

func (r *response) appendStatusLine(b []byte, status int) []byte {
	if r.isHTTP10 {
		b = append(b, "HTTP/1.0 "...)
	} else {
		b = append(b, "HTTP/1.1 "...)
	}
	b = append(strconv.AppendInt(b, int64(status), 10), ' ')
	return append(append(b, http.StatusText(status)...), "\r\n"...)
}

// commit sends the head. It is given the start of the body, and whether that is all of it.
func (r *response) commit(start []byte, whole bool) error {
	if r.cutShort() {
		return errClientGone
	}
	r.committed = true
	f := &r.worker.fields
	r.chooseFraming(f, len(start), whole)
	r.choosePersistence(f)
	b := append(r.appendStatusLine(r.worker.scratch[:0], r.status), f.lines...)
	if !f.hasDate {
		b = append(b, r.conn.server.dateLine()...)
	}
	switch {
	case r.status == http.StatusNotModified:
	case f.hasType:
		b = appendField(b, "Content-Type", f.contentType...)
	case len(start) > 0 && !f.encoded && first(f.coding) == "":
		b = appendField(b, "Content-Type", http.DetectContentType(start))
	}
	if r.length >= 0 && allowsBody(r.status) {
		b = append(strconv.AppendInt(append(b, "Content-Length: "...), r.length, 10), "\r\n"...)
	}
	if r.chunked {
		if coding := first(f.coding); coding != "" && coding != "chunked" {
			b = appendField(b, "Transfer-Encoding", f.coding...)
		}
		b = append(b, "Transfer-Encoding: chunked\r\n"...)
	}
	r.worker.scratch = append(appendField(b, "Connection", f.connection...), "\r\n"...)
	return r.send(r.worker.scratch)
}

// chooseFraming settles how the client will find the end of the body: by its length, by chunks, or by the end of the
// connection.
func (r *response) chooseFraming(f *fields, size int, whole bool) {
	coding := first(f.coding)
	isTunnel := r.isConnect && r.status/100 == 2
	switch {
	case isTunnel, coding != "" && coding != "identity":
		r.length = -1
	case whole && coding == "" && !f.hasLength && !f.hasTrailers && (size > 0 || !r.isHead):
		r.length = int64(size)
	}
	switch {
	case r.length >= 0 || r.isHead || !allowsBody(r.status):
	case r.isHTTP10 || coding == "identity" || isTunnel:
		r.closeAfter, r.unframed = true, true
	default:
		r.chunked = true
	}
}

var connectionClose, connectionKeepAlive = []string{"close"}, []string{"keep-alive"}

// choosePersistence settles whether the connection outlives the response, and has the header say so. Many clients read
// nothing until they have sent everything, so the rest of the request is read first.
func (r *response) choosePersistence(f *fields) {
	switch {
	case r.closeAfter:
	case r.conn.server.closing, listsToken(f.connection, "close"), !r.wantsKeepAlive10 && (r.isHTTP10 || r.wantsClose):
		r.closeAfter = true
	case r.body == nil:
	case r.fullDuplex:
		r.closeAfter = r.body.expects && !r.body.complete
	default:
		r.closeAfter = !r.body.discard()
	}
	switch {
	case !r.closeAfter && r.wantsKeepAlive10 && f.connection == nil:
		f.connection = connectionKeepAlive
	case !r.closeAfter, switchesProtocol(r.status, r.header), listsToken(f.connection, "close"):
	case r.isHTTP10:
		f.connection = nil
	default:
		f.connection = connectionClose
	}
}

// send writes to the connection, and drops it if that fails, so that half a response cannot pass for a whole one.
func (r *response) send(b []byte) error {
	if r.cutShort() {
		return errClientGone
	}
	_, err := r.conn.Write(b)
	if err != nil {
		r.conn.Abort(err)
	}
	return err
}

// bodyWriter is a response as its buffer sees it.
type bodyWriter response

func (w *bodyWriter) Write(b []byte) (int, error) {
	r := (*response)(w)
	var err error
	if !r.committed {
		err = r.commit(b, r.ended)
	}
	switch {
	case err != nil:
	case r.isHead:
		err = r.drop(len(b))
	case r.chunked:
		err = r.sendChunk(b)
	default:
		err = r.send(b)
	}
	if err != nil {
		return 0, err
	}
	return len(b), nil
}

// drop stands in for sending the body of a response to HEAD. It gives up a turn where sending would have, or a handler
// with an endless body would hold the loop for ever.
func (r *response) drop(n int) error {
	r.dropped += n
	if r.dropped < window {
		return nil
	}
	r.dropped = 0
	if err := r.conn.Yield(); err != nil || !r.conn.EOF() {
		return err
	}
	return errClientGone
}

func (r *response) sendChunk(b []byte) error {
	r.worker.scratch = append(strconv.AppendInt(r.worker.scratch[:0], int64(len(b)), 16), "\r\n"...)
	size := r.worker.scratch
	for _, part := range [...][]byte{size, b, size[len(size)-2:]} {
		if err := r.send(part); err != nil {
			return err
		}
	}
	return nil
}

// lastChunk ends a chunked body with its trailers: those that were declared, and those with http.TrailerPrefix.
func (r *response) lastChunk() []byte {
	trailers := http.Header{}
	for name, values := range r.header {
		if bare, ok := strings.CutPrefix(name, http.TrailerPrefix); ok {
			trailers[bare] = values
		}
	}
	for _, name := range r.worker.fields.trailers {
		trailers[name] = slices.Concat(trailers[name], r.header[name])
	}
	b := r.worker.scratch[:0]
	b = append(b, "0\r\n"...)
	for _, name := range slices.Sorted(maps.Keys(trailers)) {
		if name != "Content-Length" && name != "Transfer-Encoding" && name != "Trailer" {
			b = appendField(b, name, trailers[name]...)
		}
	}
	return append(b, "\r\n"...)
}
