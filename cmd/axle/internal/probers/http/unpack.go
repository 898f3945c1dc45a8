package http

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/andybalholm/brotli"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// unpacked goes by the module alone: a body that is not compressed as it says is a failure.
func (t *trip) unpacked(body io.Reader) (io.Reader, error) {
	compression := t.settings.Compression
	if compression == "" || compression == "identity" {
		return body, nil
	}
	packed := &packedBody{Reader: body}
	unpacker, err := t.newUnpacker(bufio.NewReader(packed))
	if err != nil {
		return nil, packed.explain(err)
	}
	return unpackedBody{unpacker, packed}, nil
}

// A packedBody notes whether the whole of it has come.
type packedBody struct {
	io.Reader
	whole bool
}

func (p *packedBody) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	p.whole = errors.Is(err, io.EOF)
	return n, err
}

// explain tells a body that is wrongly packed from a connection that was cut, for which unpackers give the same error.
func (p *packedBody) explain(err error) error {
	if p.whole && probe.ReasonOf(err) == probe.Closed {
		return probe.Failf(probe.Parse, "it is complete, but not compressed as the module says")
	}
	return err
}

type unpackedBody struct {
	unpacker io.Reader
	packed   *packedBody
}

func (u unpackedBody) Read(b []byte) (int, error) {
	n, err := u.unpacker.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = u.packed.explain(err)
	}
	return n, err
}

func (t *trip) newUnpacker(buffered *bufio.Reader) (io.Reader, error) {
	start, err := buffered.Peek(2)
	if err != nil && (len(start) == 0 || !errors.Is(err, io.EOF)) {
		return nil, err
	}
	switch compression := t.settings.Compression; {
	case compression == "gzip":
		return gzip.NewReader(buffered)
	case compression == "deflate" && isZlib(start):
		return zlib.NewReader(buffered)
	case compression == "deflate":
		return flate.NewReader(buffered), nil
	case !t.share.take(brotliWindow(start[0])):
		return nil, errNoRoom
	}
	return brotli.NewReader(buffered), nil
}

// isZlib knows the header of RFC 1950. HTTP's deflate has it, but many servers leave it out.
func isZlib(start []byte) bool {
	return len(start) == 2 && start[0]&0x8f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0
}

// brotliWindow returns the most memory that a stream with this first byte asks of its reader: RFC 7932, section 9.1.
func brotliWindow(first byte) int {
	if first&1 == 0 {
		return 1 << 16
	}
	return 1 << (17 + first>>1&7)
}
