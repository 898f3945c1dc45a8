package http1

import (
	"bufio"
	"errors"
	"sync"
	"time"

	"github.com/axle/axle/internal/coconn"
)

// bufferSize is net/http's. It also bounds a chunk's first line and the trailers.
const bufferSize = 4 << 10

var errHeadTooLong = errors.New("http1: the header is longer than MaxHeaderBytes")

// input is the buffer through which net/http's parsers read a connection. A connection has one only during a message.
type input struct {
	*bufio.Reader
	conn *coconn.Conn
	err  error // of the latest read, which a parser may take for the end of a line and then report as bad syntax

	inHead   bool
	room     int           // how much more the head may take
	headTime time.Duration // for the whole head, counted from its first wait
	head     []byte        // a copy of what the head has taken
}

var spareInputs = sync.Pool{New: func() any {
	in := new(input)
	in.Reader = bufio.NewReaderSize((*source)(in), bufferSize)
	return in
}}

func newInput(c *coconn.Conn) *input {
	in := spareInputs.Get().(*input)
	in.conn = c
	return in
}

// release drops what is buffered. Nothing may read from in afterwards.
func (in *input) release() {
	in.Reset((*source)(in))
	*in = input{Reader: in.Reader, head: emptied(in.head)}
	spareInputs.Put(in)
}

// emptied returns a buffer for reuse, unless one large message has made it grow.
func emptied(b []byte) []byte {
	if cap(b) > 2*bufferSize {
		return nil
	}
	return b[:0]
}

// beginHead limits what is read until endHead to size bytes, those that are buffered included.
func (in *input) beginHead(size int) {
	in.inHead, in.room, in.err = true, size-in.Buffered(), nil
	buffered, _ := in.Peek(in.Buffered())
	in.head = append(in.head[:0], buffered...)
}

// endHead reports whether the head was within its limit.
func (in *input) endHead() bool {
	in.inHead = false
	return in.room+in.Buffered() >= 0 && !errors.Is(in.err, errHeadTooLong)
}

// consumedHead returns the head that was just parsed, without what was read beyond it.
func (in *input) consumedHead() []byte { return in.head[:len(in.head)-in.Buffered()] }

// unread returns input that has arrived, without waiting or copying. It is empty only if nothing is pending.
func (in *input) unread() []byte {
	if in.Buffered() == 0 {
		return in.conn.Port.Data()
	}
	buffered, _ := in.Peek(in.Buffered())
	return buffered
}

// skip drops the first n of the bytes that unread returned.
func (in *input) skip(n int) {
	if in.Buffered() == 0 {
		in.conn.Consume(n)
	} else {
		_, _ = in.Discard(n) // They are buffered.
	}
}

// pending reports whether anything has arrived and is unread.
func (in *input) pending() bool { return in.Buffered() > 0 || len(in.conn.Port.Data()) > 0 }

// source is an input as its own buffer sees it.
type source input

func (s *source) Read(b []byte) (n int, err error) {
	if s.inHead {
		n, err = s.readHead(b)
	} else {
		n, err = s.conn.Read(b)
	}
	s.err = err
	return n, err
}

func (s *source) readHead(b []byte) (int, error) {
	if s.room <= 0 {
		return 0, errHeadTooLong
	}
	if c := s.conn; c.Reader.By == 0 && len(c.Port.Data()) == 0 {
		c.Reader.By = c.Deadline(s.headTime)
	}
	n, err := s.conn.Read(b[:min(len(b), s.room)])
	s.room -= n
	s.head = append(s.head, b[:n]...)
	return n, err
}
