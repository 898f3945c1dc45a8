package websocket_test

import (
	"bufio"
	"context"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/websocket"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// patience bounds every wait for something that must happen.
const patience = time.Minute

var defaults websocket.Options

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func text(s string) websocket.Message { return websocket.Message{Data: []byte(s)} }

// rig is a real loop that runs on a goroutine of its own until the test ends.
type rig struct {
	t    testing.TB
	loop *axle.Loop
}

func newRig(t testing.TB) *rig {
	r := &rig{t, must(axle.New(axle.Options{SlowTurn: -1, Logger: slog.New(slog.DiscardHandler)}))}
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.loop.Run(context.Background()); err != nil {
			t.Errorf("Run: %v", err)
		}
		if err := r.loop.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	t.Cleanup(func() {
		r.loop.Stop()
		running.Wait()
	})
	return r
}

func (r *rig) call(fn func()) {
	if err := r.loop.Call(context.Background(), fn); err != nil {
		panic(err)
	}
}

func (r *rig) spawn(fn func(c *coro.Co)) (done <-chan struct{}) {
	ended := make(chan struct{})
	r.call(func() {
		coro.Spawn(r.loop, func(c *coro.Co) error {
			defer close(ended)
			fn(c)
			return nil
		})
	})
	return ended
}

func (r *rig) serve(h http.Handler, o http1.ServerOptions) (addr string) {
	r.call(func() { addr = must(http1.Serve(r.loop, "tcp", "127.0.0.1:0", h, o)).Addr().String() })
	return addr
}

// accepting returns a handler that gives each connection to use.
func accepting(o websocket.Options, use func(*coro.Co, *websocket.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, o); err == nil {
			use(http1.Co(r), conn)
		}
	}
}

// An echoer sends every message back, and at last reports the connection's error.
type echoer func(c *coro.Co, conn *websocket.Conn, ended func(error))

var echoers = map[string]echoer{"Handle": echoByHandler, "Receive": echoByCoroutine}

func echoByHandler(_ *coro.Co, conn *websocket.Conn, ended func(error)) {
	conn.Handle(func(m websocket.Message, err error) {
		if err != nil {
			ended(err)
			return
		}
		_ = conn.Send(m) // The peer sees what is missing.
	})
}

func echoByCoroutine(c *coro.Co, conn *websocket.Conn, ended func(error)) {
	for {
		m, err := conn.Receive(c)
		if err != nil {
			ended(err)
			return
		}
		_ = conn.Send(m) // The peer sees what is missing.
	}
}

func echo(c *coro.Co, conn *websocket.Conn) { echoByHandler(c, conn, func(error) {}) }

// frame is a frame as the tests write and read it, with none of the package's code.
type frame struct {
	first   byte // the final bit, the reserved bits and the opcode
	payload string

	claims    uint64 // the length in the header, if that is not the payload's
	wrongMask bool
}

const (
	final                           = 0x80
	opMore, opText, opBinary        = 0, 1, 2
	opClose, opPing, opPong         = 8, 9, 10
	rfcKey, rfcAccept        string = "dGhlIHNhbXBsZSBub25jZQ==", "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" // RFC 6455, section 1.3
)

func whole(op byte, payload string) frame { return frame{first: final | op, payload: payload} }
func part(op byte, payload string) frame  { return frame{first: op, payload: payload} }

func closeFrame(code int, reason string) frame {
	return whole(opClose, string([]byte{byte(code >> 8), byte(code)})+reason)
}

func (f frame) String() string {
	return fmt.Sprintf("%#x %d %.40q", f.first, len(f.payload), f.payload)
}

func encode(masked bool, frames ...frame) (b []byte) {
	for _, f := range frames {
		key, maskBit := []byte{}, byte(0)
		if masked != f.wrongMask {
			key, maskBit = []byte{0x37, 0xfa, 0x21, byte(len(b))}, 0x80
		}
		switch n := max(f.claims, uint64(len(f.payload))); {
		case n <= 125:
			b = append(b, f.first, maskBit|byte(n))
		case n <= 0xffff:
			b = append(b, f.first, maskBit|126, byte(n>>8), byte(n))
		default:
			b = binary.BigEndian.AppendUint64(append(b, f.first, maskBit|127), n)
		}
		b = append(append(b, key...), f.payload...)
		xor(b[len(b)-len(f.payload):], key)
	}
	return b
}

func xor(b, key []byte) {
	for i := 0; i < len(b) && len(key) > 0; i++ {
		b[i] ^= key[i&3]
	}
}

// peer is the other end of a connection, on a plain socket.
type peer struct {
	net.Conn
	t        testing.TB
	in       *bufio.Reader
	isClient bool
}

func newPeer(t testing.TB, conn net.Conn, isClient bool) *peer {
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &peer{conn, t, bufio.NewReaderSize(conn, 256), isClient}
}

const handshake = "GET / HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n" +
	"Sec-WebSocket-Key: " + rfcKey + "\r\n\r\n"

// ask sends a request, and returns the head of the response.
func ask(t testing.TB, addr, request string) (*peer, int, http.Header) {
	p := newPeer(t, must(net.Dial("tcp", addr)), true)
	must(io.WriteString(p, request))
	response, err := http.ReadResponse(p.in, nil)
	if err != nil {
		t.Fatalf("%q: %v", request, err)
	}
	defer response.Body.Close()
	return p, response.StatusCode, response.Header
}

// connect makes a client, whose first frames go in one piece with its request.
func connect(t testing.TB, addr string, early ...frame) *peer {
	p, status, header := ask(t, addr, handshake+string(encode(true, early...)))
	if status != http.StatusSwitchingProtocols || header.Get("Sec-WebSocket-Accept") != rfcAccept {
		t.Fatalf("the answer is %d %v", status, header)
	}
	return p
}

// answer makes a server. Its response is given the right value for Sec-WebSocket-Accept.
func answer(t testing.TB, l net.Listener, response func(accept string) string) (*peer, *http.Request) {
	p := newPeer(t, must(l.Accept()), false)
	request := must(http.ReadRequest(p.in))
	sum := sha1.Sum([]byte(request.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	must(io.WriteString(p, response(base64.StdEncoding.EncodeToString(sum[:]))))
	return p, request
}

func switching(accept string) string {
	return "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: " + accept + "\r\n\r\n"
}

func listen(t testing.TB) net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	return l
}

func (p *peer) send(frames ...frame) { must(p.Write(encode(p.isClient, frames...))) }

func (p *peer) take(n int) []byte {
	p.t.Helper()
	b := make([]byte, n)
	if _, err := io.ReadFull(p.in, b); err != nil {
		p.t.Fatalf("reading a frame: %v", err)
	}
	return b
}

// read returns the next frame, which must be masked as the RFC says and have the shortest header.
func (p *peer) read() frame {
	p.t.Helper()
	start := p.take(2)
	length, least := int(start[1]&0x7f), 0
	switch length {
	case 126:
		length, least = int(binary.BigEndian.Uint16(p.take(2))), 126
	case 127:
		length, least = int(binary.BigEndian.Uint64(p.take(8))), 1<<16
	}
	if masked := start[1]&0x80 != 0; masked == p.isClient || length < least {
		p.t.Fatalf("a frame of %d bytes begins with %x", length, start)
	}
	key := p.take(4 * int(start[1]>>7))
	payload := p.take(length)
	xor(payload, key)
	return frame{first: start[0], payload: string(payload)}
}

func (p *peer) expect(frames ...frame) {
	p.t.Helper()
	for _, want := range frames {
		if got := p.read(); got != want {
			p.t.Fatalf("got %v, want %v", got, want)
		}
	}
}

// expectClose reads a close frame with that code and any reason, and then the end of the stream.
func (p *peer) expectClose(code int) {
	p.t.Helper()
	got, want := p.read(), closeFrame(code, "")
	if code == websocket.CloseNoCode {
		want.payload = ""
	}
	if got.first != want.first || got.payload[:min(2, len(got.payload))] != want.payload {
		p.t.Fatalf("got %v, want a close frame with code %d", got, code)
	}
	if !p.isClient {
		_ = p.Conn.(*net.TCPConn).CloseWrite()
	}
	if rest, err := io.ReadAll(p.in); err != nil || len(rest) > 0 {
		p.t.Fatalf("after the close frame came %.40q, %v", rest, err)
	}
}
