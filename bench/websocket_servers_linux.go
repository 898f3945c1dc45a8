package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	coder "github.com/coder/websocket"
	gorilla "github.com/gorilla/websocket"
	"github.com/lesismal/nbio"
	"github.com/lesismal/nbio/logging"
	"github.com/lesismal/nbio/nbhttp"
	nbws "github.com/lesismal/nbio/nbhttp/websocket"

	"github.com/axle/axle"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/websocket"
)

// The servers here ignore the errors of writes, since the load sees what is missing.
const (
	axleSockets    echoServer = "websocket"
	gorillaSockets echoServer = "gorilla"
	gorillaQueues  echoServer = "gorilla-queues"
	coderSockets   echoServer = "coder"
	nbioSockets    echoServer = "nbio-websocket"
)

var webSocketServers = map[echoServer]func(addr string) error{
	axleSockets:    serveAxleSockets,
	gorillaSockets: func(addr string) error { return http.ListenAndServe(addr, new(gorillaHub)) },
	gorillaQueues:  func(addr string) error { return http.ListenAndServe(addr, &gorillaHub{queued: true}) },
	coderSockets:   func(addr string) error { return http.ListenAndServe(addr, http.HandlerFunc(acceptCoder)) },
	nbioSockets:    serveNbioSockets,
}

func serveAxleSockets(addr string) error {
	l, err := axle.New(axle.Options{})
	if err != nil {
		return err
	}
	defer l.Close()
	var all []*websocket.Conn
	sendToAll := func(m websocket.Message) {
		prepared, _ := websocket.Prepare(m) // It was received, so it is valid.
		for _, conn := range all {
			_ = conn.SendPrepared(prepared)
		}
	}
	accept := func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, websocket.Options{PingInterval: 100 * patience}) // The load answers no ping.
		if err != nil {
			return
		}
		all = append(all, conn)
		conn.Handle(func(m websocket.Message, err error) {
			switch {
			case err != nil:
			case m.Binary:
				_ = conn.Send(m)
			default:
				sendToAll(m)
			}
		})
	}
	if _, err := http1.Serve(l, "tcp", addr, http.HandlerFunc(accept), http1.ServerOptions{}); err != nil {
		return err
	}
	return l.Run(context.Background())
}

// readWhole reads a message into a buffer that is longer, and so spares a peer the allocations of its simpler call.
func readWhole(r io.Reader, buffer []byte) ([]byte, error) {
	n, err := io.ReadFull(r, buffer)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return buffer[:n], nil
	}
	return nil, errors.Join(err, errors.New("the message was not read"))
}

var messageBuffers = sync.Pool{New: func() any { return new([2 * messageSize]byte) }}

// gorillaUpgrader is set up as gorilla's documentation advises for many connections: small buffers, and a pool.
var gorillaUpgrader = gorilla.Upgrader{ReadBufferSize: 1024, WriteBufferSize: 1024, WriteBufferPool: new(sync.Pool)}

type gorillaHub struct {
	queued bool // each connection has a goroutine that writes to it

	mu     sync.Mutex
	conns  []*gorilla.Conn
	queues []chan *gorilla.PreparedMessage
}

func (h *gorillaHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := gorillaUpgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	go func() { // The handler returns, which frees net/http's buffers.
		for h.serveMessage(conn) == nil {
		}
	}()
	if !h.queued {
		h.conns = append(h.conns, conn)
		return
	}
	queue := make(chan *gorilla.PreparedMessage, 16)
	h.queues = append(h.queues, queue)
	go func() {
		for m := range queue {
			_ = conn.WritePreparedMessage(m)
		}
	}()
}

func (h *gorillaHub) serveMessage(conn *gorilla.Conn) error {
	kind, r, err := conn.NextReader()
	if err != nil {
		return err
	}
	buffer := messageBuffers.Get().(*[2 * messageSize]byte)
	defer messageBuffers.Put(buffer)
	data, err := readWhole(r, buffer[:])
	switch {
	case err != nil:
		return err
	case kind == gorilla.BinaryMessage:
		return conn.WriteMessage(kind, data)
	}
	prepared, err := gorilla.NewPreparedMessage(kind, data)
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, other := range h.conns {
		_ = other.WritePreparedMessage(prepared)
	}
	for _, queue := range h.queues {
		queue <- prepared
	}
	return nil
}

func acceptCoder(w http.ResponseWriter, r *http.Request) {
	conn, err := coder.Accept(w, r, nil)
	if err != nil {
		return
	}
	ctx, buffer := context.Background(), make([]byte, 2*messageSize) // A context that cannot end is the cheapest.
	for {
		kind, r, err := conn.Reader(ctx)
		if err != nil {
			return
		}
		data, err := readWhole(r, buffer)
		if err != nil {
			return
		}
		_ = conn.Write(ctx, kind, data)
	}
}

// Importing nbio's websocket package makes an engine with a megabyte of pointers, which every side would have to scan
// in each garbage collection. No side uses that engine.
func init() {
	logging.SetLevel(logging.LevelError)
	nbws.DefaultEngine.Engine.NPoller = 0 // It has not started, so it has no pollers to stop.
	nbws.DefaultEngine.Stop()
	nbws.DefaultEngine = nil
}

// serveNbioSockets handles messages on the poller's goroutine, which is nbio's cheapest way.
func serveNbioSockets(addr string) error {
	upgrader := nbws.NewUpgrader()
	upgrader.KeepaliveTime = 100 * patience
	upgrader.OnMessage(func(conn *nbws.Conn, kind nbws.MessageType, data []byte) { _ = conn.WriteMessage(kind, data) })
	engine := nbhttp.NewEngine(nbhttp.Config{
		Network: "tcp", Addrs: []string{addr}, NPoller: 1, EpollMod: nbio.EPOLLET, ReleaseWebsocketPayload: true,
		ServerExecutor: func(f func()) { f() },
		Handler:        http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = upgrader.Upgrade(w, r, nil) }),
	})
	upgrader.Engine = engine
	if err := engine.Start(); err != nil {
		return err
	}
	engine.Wait()
	return nil
}
