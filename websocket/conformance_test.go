package websocket_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/websocket"
)

// The sections here follow those of the Autobahn test suite, whose sections on compression do not apply. Each case is
// played to an echo, as server and as client, with a handler and with a coroutine.

// script is one connection's frames.
type script struct {
	name       string
	send, want []frame
	// closes is the code with which the echo must close by itself. With zero it must stay open.
	closes int
}

const conformanceLimit = 1 << 19

func frames(f ...frame) []frame { return f }

func echoed(name string, f ...frame) script { return script{name: name, send: f, want: f} }

// refused sends a good message, the frames, and then more that must go unanswered.
func refused(name string, code int, f ...frame) script {
	before := frames(whole(opText, "before"))
	return script{name, slices.Concat(before, f, frames(whole(opPing, "after"), whole(opText, "after"))), before, code}
}

// fragments cuts a message into frames of that size.
func fragments(op byte, payload string, size int) (out []frame) {
	for ; len(payload) > size; op, payload = opMore, payload[size:] {
		out = append(out, part(op, payload[:size]))
	}
	return append(out, whole(op, payload))
}

func TestFraming(t *testing.T) {
	var scripts []script
	for _, size := range []int{0, 1, 7, 8, 33, 125, 126, 127, 128, 65535, 65536} {
		scripts = append(scripts,
			echoed(fmt.Sprint("text of ", size), whole(opText, strings.Repeat("*", size))),
			echoed(fmt.Sprint("binary of ", size), whole(opBinary, strings.Repeat("\xfe", size))))
	}
	play(t, append(scripts,
		refused("the wrong masking", 1002, frame{first: final | opText, payload: "a", wrongMask: true}),
		refused("a length with its highest bit", 1002, frame{first: final | opBinary, claims: 1 << 63}),
	))
}

func TestPings(t *testing.T) {
	var scripts []script
	for _, payload := range []string{"", "text", "\x00\xff\xfe\xfd", strings.Repeat("\xfe", 125)} {
		scripts = append(scripts, script{name: fmt.Sprint("of ", len(payload)), send: frames(whole(opPing, payload)), want: frames(whole(opPong, payload))})
	}
	ten := script{name: "ten in a row"}
	for i := range 10 {
		ten.send, ten.want = append(ten.send, whole(opPing, fmt.Sprint(i))), append(ten.want, whole(opPong, fmt.Sprint(i)))
	}
	play(t, append(scripts, ten,
		script{name: "pongs unasked", send: frames(whole(opPong, ""), whole(opPong, "a"), whole(opPing, "b")), want: frames(whole(opPong, "b"))},
		refused("a ping of 126", 1002, whole(opPing, strings.Repeat("a", 126))),
		refused("a pong of 126", 1002, whole(opPong, strings.Repeat("a", 126))),
	))
}

func TestReservedBits(t *testing.T) {
	var scripts []script
	for bits := byte(1); bits <= 7; bits++ {
		for _, op := range []byte{opText, opBinary, opPing, opClose} {
			scripts = append(scripts, refused(fmt.Sprintf("%03b on opcode %d", bits, op), 1002, whole(bits<<4|op, "")))
		}
	}
	play(t, scripts)
}

func TestReservedOpcodes(t *testing.T) {
	var scripts []script
	for _, op := range []byte{3, 4, 5, 6, 7, 11, 12, 13, 14, 15} {
		scripts = append(scripts, refused(fmt.Sprint(op), 1002, whole(op, "")), refused(fmt.Sprint(op, " with a payload"), 1002, whole(op, "a")))
	}
	play(t, scripts)
}

func TestFragments(t *testing.T) {
	a, b, c, abc := part(opText, "a"), part(opMore, "b"), whole(opMore, "c"), whole(opText, "abc")
	play(t, []script{
		{name: "text", send: frames(a, b, c, a, b, c), want: frames(abc, abc)},
		{name: "binary", send: fragments(opBinary, "\xff\x00\xfe", 1), want: frames(whole(opBinary, "\xff\x00\xfe"))},
		{name: "all empty", send: frames(part(opText, ""), part(opMore, ""), whole(opMore, "")), want: frames(whole(opText, ""))},
		{name: "empty ends", send: frames(part(opText, ""), part(opMore, "abc"), whole(opMore, "")), want: frames(abc)},
		{
			name: "control frames between", send: frames(a, whole(opPing, "1"), b, whole(opPong, "x"), whole(opPing, "2"), c),
			want: frames(whole(opPong, "1"), whole(opPong, "2"), abc),
		},
		{name: "a pong before the message ends", send: frames(a, whole(opPing, "1")), want: frames(whole(opPong, "1"))},
		refused("a ping in fragments", 1002, part(opPing, "a"), c),
		refused("a pong in fragments", 1002, part(opPong, "a"), c),
		refused("a close in fragments", 1002, part(opClose, ""), c),
		refused("a last fragment alone", 1002, c),
		refused("a middle fragment alone", 1002, b, abc),
		refused("a message inside another", 1002, a, abc),
		refused("a first fragment twice", 1002, a, a, c),
		{"a fragment after the end", frames(a, b, c, b, c), frames(abc), 1002},
	})
}

func TestUTF8(t *testing.T) {
	var scripts []script
	for _, valid := range []string{
		"κόσμε €5 𝄞", "\x00", "\x7f", "\u0080", "\u07ff", "\u0800", "\ud7ff", "\ue000", "\ufffd", "\ufffe", "\uffff", "\U00010000", "\U0010ffff",
	} {
		want := frames(whole(opText, valid))
		scripts = append(scripts, echoed(fmt.Sprintf("%+q", valid), want...), script{name: fmt.Sprintf("%+q by bytes", valid), send: fragments(opText, valid, 1), want: want})
	}
	hopeless := []string{
		"\x80", "\xbf", "\xc0", "\xc1", "\xf5", "\xf8\x88\x80\x80\x80", "\xfc\x84\x80\x80\x80\x80", "\xfe", "\xff", // no such start
		"\xc0\xaf", "\xc1\xbf", "\xe0\x80", "\xe0\x9f\xbf", "\xf0\x8f", "\xf0\x80\x80\xaf", // overlong
		"\xed\xa0", "\xed\xbf\xbf", "\xed\xa0\x80\xed\xb0\x80", // surrogates
		"\xf4\x90", "\xf7\xbf\xbf\xbf", // beyond U+10FFFF
		"\xc2 ", "\xe2\x82 ", "\xf0\x9d\x84 ", "\xc2\x80\x80", // too few or too many further bytes
	}
	for _, bad := range hopeless {
		scripts = append(scripts,
			script{fmt.Sprintf("%q fails before its last fragment", bad), frames(part(opText, "κ"), part(opMore, bad)), nil, 1007},
			script{fmt.Sprintf("%q fails before the end of its frame", bad), frames(frame{first: final | opText, payload: "κ" + bad, claims: 100}), nil, 1007})
	}
	for _, bad := range append(hopeless, "\xc2", "\xe2\x82", "\xf0\x9d\x84") {
		scripts = append(scripts,
			refused(fmt.Sprintf("%q", bad), 1007, whole(opText, "a"+bad)),
			refused(fmt.Sprintf("%q by bytes", bad), 1007, fragments(opText, "a"+bad, 1)...))
	}
	play(t, scripts)
}

func TestClosing(t *testing.T) {
	scripts := []script{
		refused("twice", 1000, closeFrame(1000, ""), closeFrame(1001, "")),
		refused("inside a message", 1000, part(opText, "a"), closeFrame(1000, ""), whole(opMore, "b")),
		refused("no code", websocket.CloseNoCode, whole(opClose, "")),
		refused("half a code", 1002, whole(opClose, "a")),
		refused("the longest reason", 1000, closeFrame(1000, strings.Repeat("a", 123))),
		refused("too long a reason", 1002, closeFrame(1000, strings.Repeat("a", 124))),
		refused("a reason that is not UTF-8", 1007, closeFrame(1000, "κ\xed\xa0\x80")),
		{"behind a long message", frames(whole(opText, strings.Repeat("a", 1<<18)), closeFrame(1000, "")), frames(whole(opText, strings.Repeat("a", 1<<18))), 1000},
	}
	for _, code := range []int{1000, 1001, 1002, 1003, 1007, 1008, 1009, 1010, 1011, 1012, 1013, 1014, 3000, 3999, 4000, 4999} {
		scripts = append(scripts, refused(fmt.Sprint(code), code, closeFrame(code, "why")))
	}
	for _, code := range []int{0, 999, 1004, 1005, 1006, 1015, 1016, 1100, 2000, 2999, 5000, 65535} {
		scripts = append(scripts, refused(fmt.Sprint(code), 1002, closeFrame(code, "")))
	}
	play(t, scripts)
}

func TestLimits(t *testing.T) {
	longest := strings.Repeat("0123456789abcdκ", conformanceLimit/16)
	play(t, []script{
		echoed("the longest text", whole(opText, longest)),
		{name: "the longest binary, in small fragments", send: fragments(opBinary, longest, 64), want: frames(whole(opBinary, longest))},
		{name: "the longest text, in uneven fragments", send: fragments(opText, longest, 1303), want: frames(whole(opText, longest))},
		echoed("a thousand in a row", slices.Repeat(frames(whole(opText, "a"), whole(opBinary, "")), 500)...),
		{"one byte more", frames(frame{first: final | opText, claims: conformanceLimit + 1}), nil, 1009},
		{"the longest length", frames(frame{first: final | opBinary, claims: 1<<63 - 1}), nil, 1009},
		refused("one byte more, in fragments", 1009, fragments(opText, longest+"a", 1<<16)...),
	})
}

func play(t *testing.T, scripts []script) {
	t.Logf("%d cases", len(scripts))
	o := websocket.Options{MaxMessage: conformanceLimit, MaxQueued: 2 * conformanceLimit}
	for style, echo := range echoers {
		r, l, endings := newRig(t), listen(t), make(chan error, 4*len(scripts))
		use := func(c *coro.Co, conn *websocket.Conn) { echo(c, conn, func(err error) { endings <- err }) }
		addr := r.serve(accepting(o, use), http1.ServerOptions{})
		for _, s := range scripts {
			t.Run(style+"/server/"+s.name, func(t *testing.T) { s.play(connect(t, addr), endings) })
			t.Run(style+"/client/"+s.name, func(t *testing.T) {
				r.spawn(func(c *coro.Co) { use(c, must(websocket.Dial(c, "ws://"+l.Addr().String(), o))) })
				p, _ := answer(t, l, switching)
				s.play(p, endings)
			})
		}
	}
}

func (s script) play(p *peer, endings <-chan error) {
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { _, _ = p.Write(encode(p.isClient, s.send...)) }) // The echo may have heard enough.
	p.expect(s.want...)
	code := s.closes
	if code == 0 {
		code = websocket.CloseNormal
		p.send(closeFrame(code, ""))
	}
	p.expectClose(code)

	err := receive(p.t, endings)
	farewell, isOrderly := errors.AsType[*websocket.CloseError](err)
	switch {
	case isOrderly && farewell.Code == code:
	case errors.Is(err, websocket.ErrProtocol) && (code == 1002 || code == 1007):
	case errors.Is(err, websocket.ErrTooLong) && code == 1009:
	default:
		p.t.Errorf("after code %d the echo got the error %v", code, err)
	}
}
