package websocket

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"
)

const testLimit = 300

// decodeInPieces gives a decoder its input a few bytes at a time. It returns what came out, and whether the decoder
// refused the rest.
func decodeInPieces(t *testing.T, stream []byte, masked bool, piece int) (got []string, refused bool) {
	d := decoder{maxMessage: testLimit, masked: masked}
	var pending []byte
	for more := range slices.Chunk(stream, piece) {
		pending = append(pending, more...)
		for used := 1; used > 0 && len(pending) > 0; pending = pending[used:] {
			var out decoded
			var v *violation
			out, used, v = d.next(pending)
			if v != nil {
				return got, true
			}
			if out.opcode != opContinuation {
				got = append(got, fmt.Sprintf("%d %q", out.opcode, out.payload))
			}
		}
		if len(pending) >= maxHeader+maxControlPayload || d.partial != nil && cap(d.partial.data) > testLimit {
			t.Fatalf("%x: the decoder holds more than its bound", stream)
		}
	}
	return got, false
}

// decodePlainly is the model: RFC 6455, section 5, on input that is all there. It also reports whether the input ends
// inside a frame or a message, which a decoder may refuse early.
func decodePlainly(b []byte, masked bool) (got []string, refused, unfinished bool) {
	var message []byte
	var kind byte
	for len(b) > 0 {
		padded := append(bytes.Clone(b[:min(len(b), 14)]), make([]byte, 14)...)
		final, op, length, at := b[0] >= 0x80, b[0]&0x7f, uint64(padded[1]&0x7f), 2
		control, short := op >= 8, length <= 125
		switch length {
		case 126:
			length, at = uint64(binary.BigEndian.Uint16(padded[2:])), 4
		case 127:
			length, at = binary.BigEndian.Uint64(padded[2:]), 10
		}
		key := make([]byte, 4)
		if masked {
			at += copy(key, padded[at:])
		}
		switch {
		case len(b) < at:
			return got, false, true
		case !slices.Contains([]byte{0, 1, 2, 8, 9, 10}, op), masked != (b[1] >= 0x80), control && (!final || !short),
			!control && ((op == 0) == (kind == 0) || length > uint64(testLimit-len(message))):
			return got, true, false
		case uint64(len(b)-at) < length:
			return got, false, true
		}
		payload := bytes.Clone(b[at:][:length])
		for i := range payload {
			payload[i] ^= key[i%4]
		}
		b = b[at+len(payload):]
		if control {
			got = append(got, fmt.Sprintf("%d %q", op, payload))
			continue
		}
		kind, message = max(kind, op), append(message, payload...)
		switch {
		case kind == 1 && !canBecomeText(message, final):
			return got, true, false
		case final:
			got, kind, message = append(got, fmt.Sprintf("%d %q", kind, message)), 0, nil
		}
	}
	return got, false, false
}

func canBecomeText(b []byte, final bool) bool {
	endings := []string{"", "\x80", "\x80\x80", "\xa0\x80", "\x80\x80\x80", "\x90\x80\x80"}
	if final {
		endings = endings[:1]
	}
	return slices.ContainsFunc(endings, func(ending string) bool { return utf8.ValidString(string(b) + ending) })
}

func compareWithModel(t *testing.T, stream []byte, masked bool, piece int) (delivered int) {
	want, wantRefused, unfinished := decodePlainly(stream, masked)
	got, refused := decodeInPieces(t, stream, masked, piece)
	if !slices.Equal(got, want) || refused != wantRefused && !unfinished {
		t.Fatalf("%x in pieces of %d\n got %q, refused %t\nwant %q, refused %t", stream, piece, got, refused, want, wantRefused)
	}
	return len(got)
}

// randomStream is mostly valid frames, with a wrong bit now and then.
func randomStream(random *rand.Rand, masked bool) (stream []byte) {
	add := func(op opcode, final bool, payload []byte) {
		header, key := appendHeader(nil, op, len(payload)), maskKey(0)
		if !final {
			header[0] &^= finalBit
		}
		if masked {
			key = maskKey(random.Uint32())
			header[1] |= maskBit
			header = binary.LittleEndian.AppendUint32(header, uint32(key))
		}
		stream = append(append(stream, header...), payload...)
		key.apply(stream[len(stream)-len(payload):])
	}
	for range 1 + random.IntN(4) {
		payload := bytes.Repeat([]byte("aκ€𝄞"), random.IntN(32))
		for op, final := opText+opcode(random.IntN(2)), false; !final; op = opContinuation {
			n := min(random.IntN(400), len(payload))
			final = n == len(payload)
			add(op, final, payload[:n])
			payload = payload[n:]
			if random.IntN(4) == 0 {
				add(opClose+opcode(random.IntN(3)), true, make([]byte, random.IntN(127)))
			}
		}
	}
	if random.IntN(2) == 0 {
		stream[random.IntN(len(stream))] ^= 1 << random.IntN(8)
	}
	return stream
}

func TestDecoderAgreesWithAPlainModel(t *testing.T) {
	random, delivered := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 4000 {
		delivered += compareWithModel(t, randomStream(random, i%2 == 0), i%2 == 0, 1<<random.IntN(11)+random.IntN(3))
	}
	if delivered < 8000 {
		t.Errorf("only %d messages came through", delivered)
	}
}

func FuzzDecoder(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 16 {
		f.Add(randomStream(random, i%2 == 0), i%2 == 0, uint8(i*i))
	}
	f.Fuzz(func(t *testing.T, stream []byte, masked bool, piece uint8) {
		compareWithModel(t, stream, masked, 1+int(piece))
		if farewell, v := parseClose(stream[:min(len(stream), maxControlPayload)]); v == nil {
			if again := closePayload(farewell.Code, farewell.Reason); !bytes.HasPrefix(stream, again) {
				t.Errorf("the close frame %x is answered with %x", stream, again)
			}
		}
	})
}
