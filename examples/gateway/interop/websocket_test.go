package interop

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	coder "github.com/coder/websocket"
	gorilla "github.com/gorilla/websocket"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/websocket"
)

// Every client offers compression and two subprotocols, has these messages echoed, and closes with 4000 "done".
var messages = func() (all []websocket.Message) {
	for _, size := range []int{0, 1, 125, 126, 65535, 65536, 1 << 20} {
		all = append(all,
			websocket.Message{Data: []byte(strings.Repeat("€", size/3) + strings.Repeat("a", size%3))},
			websocket.Message{Binary: true, Data: bytes.Repeat([]byte{0xff, 0, 7}, size/3+1)[:size]})
	}
	return all
}()

var offered, spoken = []string{"v2", "v1"}, []string{"v1"}

// A server reports whether it was closed with 4000 "done".
type server func(t *testing.T, closed chan<- bool) (addr string)

func axleServer(t *testing.T, closed chan<- bool) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := must(websocket.Accept(w, r, websocket.Options{Subprotocols: spoken}))
		conn.Handle(func(m websocket.Message, err error) {
			if err != nil {
				closed <- isDone(err)
				return
			}
			check(conn.Send(m))
		})
	}))
}

func isDone(err error) bool {
	farewell, ok := errors.AsType[*websocket.CloseError](err)
	return ok && farewell.Code == 4000 && farewell.Reason == "done"
}

func gorillaEcho(closed chan<- bool) http.Handler {
	upgrader := gorilla.Upgrader{Subprotocols: spoken, EnableCompression: true}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := must(upgrader.Upgrade(w, r, nil))
		defer conn.NetConn().Close()
		go func() { _ = conn.WriteControl(gorilla.PingMessage, []byte("p"), time.Now().Add(patience)) }()
		for {
			kind, data, err := conn.ReadMessage()
			if err != nil {
				closed <- gorilla.IsCloseError(err, 4000) && strings.HasSuffix(err.Error(), "done")
				return
			}
			check(conn.WriteMessage(kind, data))
		}
	})
}

func coderEcho(closed chan<- bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := must(coder.Accept(w, r, &coder.AcceptOptions{Subprotocols: spoken, CompressionMode: coder.CompressionContextTakeover}))
		conn.SetReadLimit(1 << 20)
		for {
			kind, data, err := conn.Read(r.Context())
			if err != nil {
				closed <- errors.Is(err, coder.CloseError{Code: 4000, Reason: "done"})
				return
			}
			check(conn.Write(r.Context(), kind, data))
		}
	})
}

func underNetHTTP(echo func(chan<- bool) http.Handler) server {
	return func(t *testing.T, closed chan<- bool) string {
		s := httptest.NewServer(echo(closed))
		t.Cleanup(s.Close)
		return s.Listener.Addr().String()
	}
}

func underBlocking(echo func(chan<- bool) http.Handler) server {
	return func(t *testing.T, closed chan<- bool) string { return serve(t, http1.Blocking(echo(closed))) }
}

func node(t *testing.T, args ...string) *exec.Cmd {
	path := testserver.Program(t, "node")
	if exec.Command(path, "-e", "require.resolve('ws')").Run() != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("NODE_PATH does not lead to the package ws")
		}
		t.Skip("NODE_PATH does not lead to the package ws")
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, append([]string{"testdata/peer.js"}, args...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

func nodeServer(t *testing.T, closed chan<- bool) string {
	cmd := node(t, "serve")
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	lines.Scan()
	addr := lines.Text()
	go func() {
		done := lines.Scan() && lines.Text() == "4000 done"
		closed <- cmd.Wait() == nil && done
	}()
	return addr
}

func axleClient(t *testing.T, url string) {
	onLoop(t, func(c *coro.Co) {
		conn := must(websocket.Dial(c, url, websocket.Options{Subprotocols: offered}))
		for _, m := range messages {
			check(conn.WaitForRoom(c))
			check(conn.Send(m))
			got := must(conn.Receive(c))
			compare(t, conn.Subprotocol(), got.Binary, got.Data, m)
		}
		conn.Close(4000, "done")
		_, err := conn.Receive(c)
		if farewell, ok := errors.AsType[*websocket.CloseError](err); !ok || farewell.Code != 4000 {
			t.Errorf("the end is %v", err)
		}
	})
}

func compare(t *testing.T, subprotocol string, binary bool, data []byte, want websocket.Message) {
	if subprotocol != "v1" || binary != want.Binary || !bytes.Equal(data, want.Data) {
		t.Errorf("in %q, %d bytes came back as %d, binary %t", subprotocol, len(want.Data), len(data), binary)
	}
}

func gorillaClient(t *testing.T, url string) {
	conn, response, err := (&gorilla.Dialer{Subprotocols: offered, EnableCompression: true}).Dial(url, nil)
	check(err)
	defer response.Body.Close()
	defer conn.NetConn().Close()
	end, pong := time.Now().Add(patience), ""
	check(conn.SetReadDeadline(end))
	conn.SetPongHandler(func(payload string) error { pong = payload; return nil })
	check(conn.WriteControl(gorilla.PingMessage, []byte("ping"), end))
	for _, m := range messages {
		check(conn.WriteMessage(map[bool]int{false: gorilla.TextMessage, true: gorilla.BinaryMessage}[m.Binary], m.Data)) // in fragments of 4 KiB
		kind, data, err := conn.ReadMessage()
		check(err)
		compare(t, conn.Subprotocol(), kind == gorilla.BinaryMessage, data, m)
	}
	check(conn.WriteControl(gorilla.CloseMessage, gorilla.FormatCloseMessage(4000, "done"), end))
	if _, _, err := conn.ReadMessage(); !gorilla.IsCloseError(err, 4000) || pong != "ping" {
		t.Errorf("the end is %v, and the pong %q", err, pong)
	}
}

func coderClient(t *testing.T, url string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	conn, response, err := coder.Dial(ctx, url, &coder.DialOptions{
		Subprotocols: offered, CompressionMode: coder.CompressionContextTakeover, HTTPClient: client,
	})
	check(err)
	if response.Body != nil {
		defer response.Body.Close()
	}
	conn.SetReadLimit(1 << 20)
	for _, m := range messages {
		w := must(conn.Writer(ctx, map[bool]coder.MessageType{false: coder.MessageText, true: coder.MessageBinary}[m.Binary]))
		for piece := range slices.Chunk(m.Data, 10_000) {
			must(w.Write(piece))
		}
		check(w.Close())
		kind, data, err := conn.Read(ctx)
		check(err)
		compare(t, conn.Subprotocol(), kind == coder.MessageBinary, data, m)
	}
	conn.CloseRead(ctx)
	check(conn.Ping(ctx))
	if err := conn.Close(4000, "done"); err != nil {
		t.Error(err)
	}
}

func nodeClient(t *testing.T, url string) {
	if output, err := node(t, "dial", url).Output(); err != nil || string(output) != "v1 14 ping 4000\n" {
		t.Errorf("node said %q, %v", output, err)
	}
}

func TestWebSocketsTalk(t *testing.T) {
	for name, pair := range map[string]struct {
		client func(t *testing.T, url string)
		server server
	}{
		"gorilla to axle":                   {gorillaClient, axleServer},
		"coder to axle":                     {coderClient, axleServer},
		"ws to axle":                        {nodeClient, axleServer},
		"axle to gorilla":                   {axleClient, underNetHTTP(gorillaEcho)},
		"axle to coder":                     {axleClient, underNetHTTP(coderEcho)},
		"axle to ws":                        {axleClient, nodeServer},
		"gorilla to gorilla under Blocking": {gorillaClient, underBlocking(gorillaEcho)},
		"coder to coder under Blocking":     {coderClient, underBlocking(coderEcho)},
		"gorilla to axle through a proxy":   {gorillaClient, behindProxy},
	} {
		t.Run(name, func(t *testing.T) {
			closed := make(chan bool, 1)
			pair.client(t, "ws://"+pair.server(t, closed))
			if !receive(t, closed) {
				t.Error(`the server was not closed with 4000 "done"`)
			}
		})
	}
}

func behindProxy(t *testing.T, closed chan<- bool) string {
	return serveProxy(t, axleServer(t, closed))
}
