package probers_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

// A wiretap is a set of servers that keep what they are sent, inside any TLS.
type wiretap struct {
	t      *testing.T
	secure *tls.Config

	mu    sync.Mutex
	heard []*recording
}

// A recording is one connection, or one datagram.
type recording struct {
	hello string
	bytes []byte
	ended bool
}

// take waits until every connection has ended, and returns what was sent since the last call as text.
func (w *wiretap) take(t *testing.T) string {
	var text strings.Builder
	probetest.Eventually(t, "every connection has ended", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(w.heard) == 0 || slices.ContainsFunc(w.heard, func(r *recording) bool { return !r.ended }) {
			return false
		}
		for _, r := range w.heard {
			text.WriteString("--\n" + r.hello + spellOut(r.bytes))
		}
		w.heard = nil
		return true
	})
	return varying.ReplaceAllString(text.String(), "$1$2: …")
}

// varying finds the fields whose values differ each time, and the programs' own names.
var varying = regexp.MustCompile(`(?im)^(sec-websocket-key|grpc-timeout): .*$|^(user-agent): (?:axle|Blackbox-Exporter/\S*)$`)

func (w *wiretap) add(r *recording) *recording {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard = append(w.heard, r)
	return r
}

func (w *wiretap) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
}

type tappedListener struct {
	net.Listener
	tap    *wiretap
	secure bool
}

func (l tappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	r := l.tap.add(new(recording))
	if l.secure {
		conn = tls.Server(conn, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			l.tap.change(func() {
				r.hello = fmt.Sprintf("TLS for %q with %v, versions %x\n", hello.ServerName, hello.SupportedProtos, hello.SupportedVersions)
			})
			config := l.tap.secure.Clone()
			config.NextProtos = hello.SupportedProtos
			return config, nil
		}})
	}
	return tappedConn{conn, l.tap, r}, nil
}

type tappedConn struct {
	net.Conn
	tap       *wiretap
	recording *recording
}

func (c tappedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.tap.change(func() { c.recording.bytes = append(c.recording.bytes, b[:n]...) })
	return n, err
}

func (c tappedConn) Close() error {
	c.tap.change(func() { c.recording.ended = true })
	return c.Conn.Close()
}

func (w *wiretap) listen(network, address string, secure bool) net.Listener {
	listener, err := net.Listen(network, address)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { listener.Close() })
	return tappedListener{listener, w, secure}
}

// web serves HTTP/1 and HTTP/2, WebSockets and gRPC.
func (w *wiretap) web(address string, secure bool) string {
	checks := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(checks, health.NewServer())
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/grpc.") {
			checks.ServeHTTP(out, r)
		} else {
			answerTapped(out, r)
		}
	})}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true) // The tap hides the TLS.
	listener := w.listen("tcp", address, secure)
	go func() { _ = server.Serve(listener) }()
	w.t.Cleanup(func() {
		_ = server.Close()
		checks.Stop()
	})
	return listener.Addr().String()
}

func answerTapped(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") != "" {
		if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"chat"}, InsecureSkipVerify: true}); err == nil {
			chat(r.Context(), conn, "/", "")
		}
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	switch r.URL.Path {
	case "/token":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "issued", "token_type": "bearer"}`)
	case "/found":
		http.SetCookie(w, &http.Cookie{Name: "visit", Value: "1"})
		http.Redirect(w, r, "/next?a=b", http.StatusFound)
	case "/again":
		http.Redirect(w, r, "/next", http.StatusTemporaryRedirect)
	}
}

// lines serves a stream. It greets, and says goodbye and hangs up once it has read last.
func (w *wiretap) lines(network string, secure bool, last string) string {
	listener := w.listen(network, listenAddress(w.t, network), secure)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, "hello 7\r\n")
			for read, b := "", make([]byte, 512); !strings.HasSuffix(read, last) && err == nil; {
				var n int
				n, err = conn.Read(b)
				read += string(b[:n])
			}
			fmt.Fprint(conn, "bye\r\n")
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

// names answers DNS queries over UDP with their own text.
func (w *wiretap) names() string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { socket.Close() })
	go func() {
		for query := make([]byte, 512); ; {
			n, from, err := socket.ReadFrom(query)
			if err != nil {
				return
			}
			w.add(&recording{bytes: bytes.Clone(query[2:n]), ended: true})
			query[2] |= 0x80
			_, _ = socket.WriteTo(query[:n], from)
		}
	}()
	return socket.LocalAddr().String()
}

// spellOut returns what a client sent, without what is random in it.
func spellOut(sent []byte) string {
	if frames, ok := bytes.CutPrefix(sent, []byte(http2.ClientPreface)); ok {
		return spellHTTP2(frames)
	}
	if len(sent) > 4 && sent[0] == 0 && int(sent[1]) == len(sent)-2 { // a DNS query on a stream
		sent = slices.Delete(sent, 2, 4)
	}
	if head, rest, isHTTP := strings.Cut(string(sent), "\r\n\r\n"); isHTTP {
		const closes = "\r\nConnection: close" // net/http writes it last, and the loop's client early
		switch {
		case strings.Contains(head, "Upgrade: websocket"):
			rest = spellWebSocket([]byte(rest))
		case strings.HasPrefix(head, "CONNECT "):
			rest = ""
		case strings.Contains(head, closes):
			head = strings.Replace(head, closes, "", 1) + closes
		}
		sent = []byte(head + "\r\n\r\n" + rest)
	}
	quoted := fmt.Sprintf("%q", sent)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\r\n`, "\n") + "\n"
}

// spellHTTP2 sorts the ordinary fields, whose order is that of a map.
func spellHTTP2(frames []byte) (text string) {
	framer := http2.NewFramer(nil, bytes.NewReader(frames))
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
		switch f := frame.(type) {
		case *http2.MetaHeadersFrame:
			slices.SortStableFunc(f.RegularFields(), func(a, b hpack.HeaderField) int { return strings.Compare(a.Name, b.Name) })
			for _, field := range f.Fields {
				text += field.Name + ": " + field.Value + "\n"
			}
		case *http2.DataFrame:
			if len(f.Data()) > 0 {
				text += fmt.Sprintf("%q\n", f.Data())
			}
		}
	}
	return text
}

// spellWebSocket takes the masks off short frames.
func spellWebSocket(frames []byte) (text string) {
	for len(frames) >= 6 {
		mask, payload := frames[2:6], bytes.Clone(frames[6:6+frames[1]&0x7f])
		for i := range payload {
			payload[i] ^= mask[i%4]
		}
		text, frames = text+fmt.Sprintf("frame %x %s\r\n", frames[0], payload), frames[6+len(payload):]
	}
	return text
}
