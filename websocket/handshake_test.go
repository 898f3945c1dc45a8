package websocket_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/websocket"
)

// adding puts a field at the end of a head.
func adding(head, field string) string { return strings.TrimSuffix(head, "\r\n") + field + "\r\n\r\n" }

func TestAcceptChecksTheRequest(t *testing.T) {
	addr := newRig(t).serve(accepting(websocket.Options{Origins: []string{"https://App.example:443/"}}, echo), http1.ServerOptions{})
	with := func(old, replacement string) string { return strings.Replace(handshake, old, replacement, 1) }
	for request, want := range map[string]int{
		with("Connection: Upgrade", "connection: keep-alive, UPGRADE"): 101,
		with("websocket", "h2c, WebSocket"):                            101,
		with("GET", "POST"):                                            405,
		with("HTTP/1.1", "HTTP/1.0"):                                   426,
		with("Connection: Upgrade", "Connection: keep-alive"):          426,
		with("websocket", "h2c"):                                       426,
		with("13", "8"):                                                426,
		with(rfcKey, "c2hvcnQ="):                                       400,
		adding(handshake, "Sec-WebSocket-Key: "+rfcKey):                400,
		adding(handshake, "Content-Length: 1") + "a":                   400,
		adding(handshake, "Origin: http://h"):                          101,
		adding(handshake, "Origin: https://H"):                         101,
		adding(with("Host: h", "Host: h:80"), "Origin: http://h"):      101,
		adding(handshake, "Origin: https://app.example"):               101,
		adding(handshake, "Origin: http://app.example"):                403,
		adding(handshake, "Origin: https://app.example.other"):         403,
		adding(handshake, "Origin: http://h:81"):                       403,
		adding(handshake, "Origin: http://other@h"):                    403,
		adding(handshake, "Origin: null"):                              403,
		adding(handshake, "Origin: "):                                  403,
	} {
		_, status, header := ask(t, addr, request)
		if status != want || status == http.StatusUpgradeRequired && header.Get("Sec-WebSocket-Version") != "13" {
			t.Errorf("%q: got %d %v, want %d", request, status, header, want)
		}
	}
}

func TestAnswerHasTheHandlersFieldsAndNoExtension(t *testing.T) {
	addr := newRig(t).serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a=b\r\nInjected: c")
		w.Header().Set("Sec-WebSocket-Extensions", "permessage-deflate")
		conn := must(websocket.Accept(w, r, websocket.Options{Subprotocols: []string{"v3", "v2", "v1"}, Origins: []string{"*"}}))
		_ = conn.Send(text(conn.Subprotocol()))
	}), http1.ServerOptions{})
	for offered, want := range map[string]string{"v1, v2": "v2", "V3": ""} {
		p, _, header := ask(t, addr, adding(handshake, "Origin: null\r\nSec-WebSocket-Extensions: permessage-deflate\r\nSec-WebSocket-Protocol: "+offered))
		if header.Get("Sec-WebSocket-Protocol") != want || header.Get("Set-Cookie") == "" || header.Get("Injected")+header.Get("Sec-WebSocket-Extensions") != "" {
			t.Errorf("%s: %v", offered, header)
		}
		p.expect(whole(opText, want))
	}
}

func TestAcceptNamesTheServersMistake(t *testing.T) {
	r, errs := newRig(t), make(chan error, 1)
	accept := func(o websocket.Options) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, err := websocket.Accept(w, r, o)
			errs <- err
		}
	}
	for want, h := range map[string]http.Handler{
		"MaxMessage is -1":       accept(websocket.Options{MaxMessage: -1}),
		"MaxQueued is -1":        accept(websocket.Options{MaxQueued: -1}),
		`has "example.com"`:      accept(websocket.Options{Origins: []string{"example.com"}}),
		`has "https://*.a.test"`: accept(websocket.Options{Origins: []string{"https://*.a.test"}}),
		`has "a, b"`:             accept(websocket.Options{Subprotocols: []string{"a, b"}}),
		"outside http1.Blocking": http1.Blocking(accept(defaults)),
		"not supported": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			accept(defaults)(struct{ http.ResponseWriter }{w}, r)
		}),
	} {
		_, status, _ := ask(t, r.serve(h, http1.ServerOptions{}), handshake)
		if err := receive(t, errs); status != http.StatusInternalServerError || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d, %v; want %s", status, err, want)
		}
	}
	accept(defaults)(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	if receive(t, errs) == nil {
		t.Error("a request that http1 does not serve was accepted")
	}
}

func TestFramesThatComeWithTheHandshakeAreKept(t *testing.T) {
	long := strings.Repeat("a", 10_000) // It is more than the HTTP parser's buffer holds.
	early := frames(whole(opText, "first"), whole(opText, long), whole(opPing, "p"))
	want := frames(whole(opText, "first"), whole(opText, long), whole(opPong, "p"))
	for _, echo := range echoers {
		r, l := newRig(t), listen(t)
		use := func(c *coro.Co, conn *websocket.Conn) { echo(c, conn, func(error) {}) }
		addr := r.serve(accepting(defaults, use), http1.ServerOptions{})
		connect(t, addr, early...).expect(want...)
		p, _, _ := ask(t, addr, adding(handshake, "Pragma: no-cache")+string(encode(true, early...))) // The field rules out the short cut.
		p.expect(want...)

		r.spawn(func(c *coro.Co) { use(c, must(websocket.Dial(c, "ws://"+l.Addr().String(), defaults))) })
		p, _ = answer(t, l, func(accept string) string { return switching(accept) + string(encode(false, early...)) })
		p.expect(want...)
	}
}

func TestDialChecksTheAnswer(t *testing.T) {
	r, l := newRig(t), listen(t)
	for want, response := range map[string]func(string) string{
		"status 401":     func(string) string { return "HTTP/1.1 401 No\r\nWww-Authenticate: Basic\r\nContent-Length: 1\r\n\r\n" },
		"does not match": func(string) string { return switching(rfcAccept) },
		"other than":     func(a string) string { return strings.Replace(switching(a), "websocket", "h2c", 1) },
		"extension":      func(a string) string { return adding(switching(a), "Sec-WebSocket-Extensions: permessage-deflate") },
		"subprotocol":    func(a string) string { return adding(switching(a), "Sec-WebSocket-Protocol: other") },
	} {
		var err error
		done := r.spawn(func(c *coro.Co) {
			_, err = websocket.Dial(c, "ws://user:secret@"+l.Addr().String()+"/path?token=secret", websocket.Options{
				Subprotocols: []string{"v1", "v2"}, Header: http.Header{"host": {"name"}, "X-More": {"a"}},
			})
		})
		p, request := answer(t, l, response)
		receive(t, done)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, want)
		}
		if refusal, ok := errors.AsType[*websocket.RefusedError](err); ok != (want == "status 401") || ok && refusal.Header.Get("Www-Authenticate") != "Basic" {
			t.Errorf("%s: the refusal is %v", want, refusal)
		}
		_, password, _ := request.BasicAuth()
		if h := request.Header; password != "secret" || request.Host != "name" || h.Get("X-More") != "a" || h.Get("Sec-WebSocket-Protocol") != "v1, v2" {
			t.Errorf("the request was %+v", request)
		}
		if _, err := p.in.ReadByte(); err == nil || strings.Contains(err.Error(), "timeout") {
			t.Errorf("%s: the connection stays open: %v", want, err)
		}
	}
}

func TestDialNamesTheCallersMistake(t *testing.T) {
	r := newRig(t)
	receive(t, r.spawn(func(c *coro.Co) {
		for url, want := range map[string]string{"127.0.0.1/a": "must begin with ws://", "ws://u:secret@127.0.0.1:x": "invalid port", "ws://": "no host"} {
			if _, err := websocket.Dial(c, url, defaults); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: got %v, want %s", url, err, want)
			}
		}
		o := websocket.Options{Header: http.Header{"Sec-WebSocket-Protocol": {"a"}}}
		if _, err := websocket.Dial(c, "ws://"+testserver.ClosedAddr(t), o); err == nil || !strings.Contains(err.Error(), "own field") {
			t.Error(err)
		}
	}))
}

func TestTLS(t *testing.T) {
	r := newRig(t)
	addr := r.serve(accepting(websocket.Options{Subprotocols: []string{"v1"}}, echo), http1.ServerOptions{TLS: testserver.ServerTLS()})
	long := strings.Repeat("0123456789", 50_000)
	receive(t, r.spawn(func(c *coro.Co) {
		o := websocket.Options{TLS: testserver.ClientTLS(), Subprotocols: []string{"v1"}}
		conn := must(websocket.Dial(c, "wss://"+addr, o))
		_ = conn.SendPrepared(must(websocket.Prepare(text(long))))
		if m, err := conn.Receive(c); string(m.Data) != long || conn.Subprotocol() != "v1" || conn.RemoteAddr().String() != addr {
			t.Errorf("got %d bytes from %v in %q, %v", len(m.Data), conn.RemoteAddr(), conn.Subprotocol(), err)
		}
		o.Header = http.Header{"Origin": {"http://" + addr}}
		if _, err := websocket.Dial(c, "wss://"+addr, o); err == nil || !strings.Contains(err.Error(), "403") {
			t.Errorf("a page without TLS: %v", err)
		}
		if _, err := websocket.Dial(c, "wss://"+addr, defaults); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("an unknown authority: %v", err)
		}
	}))
}
