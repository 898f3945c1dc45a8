package torture

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
)

func (h *host) serveWeb() {
	at, number := "127.0.0.1:0", 80
	if h.virtual {
		at = ":80"
	}
	server, err := http1.Serve(h.loop, "tcp", at, http.HandlerFunc(h.serveRequest), http1.ServerOptions{})
	if h.offered(err) {
		h.services.server, number = server, server.Addr().(*net.TCPAddr).Port
	}
	h.services.web = "http://" + net.JoinHostPort(h.name, strconv.Itoa(number))
	// On a real driver, idle connections would outlast the rest between rounds.
	h.services.transport = http1.NewTransport(h.loop, http1.TransportOptions{DisableKeepAlives: !h.virtual})
}

// serveRequest sends the body back, in pieces and in its own time.
func (h *host) serveRequest(w http.ResponseWriter, r *http.Request) {
	defer h.owe("the end of an HTTP handler")()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	for piece := range slices.Chunk(body, 1+len(body)/h.size(4)) {
		if _, err := w.Write(piece); err != nil || h.oneIn(2) && http1.Co(r).Sleep(h.pause()) != nil {
			panic(http.ErrAbortHandler)
		}
		if h.oneIn(2) {
			w.(http.Flusher).Flush()
		}
	}
}

// fetch makes a request, whose answer may fail but never passes for complete if it is not.
func (h *host) fetch() {
	sent, url := pattern(h.newID(), 0, h.size(h.maxBytes)), h.peer().services.web
	pay, cancelled := h.owe("the end of an HTTP request"), false
	co := coro.Spawn(h.loop, func(c *coro.Co) error {
		defer pay()
		err := c.Within(echoTimeout, func() error { return h.post(url, sent) })
		if err == nil {
			h.saw("fetched")
		} else if !cancelled && !h.excused(err) {
			h.failf("a request of %d bytes: %v", len(sent), err)
		}
		return nil
	})
	if h.oneIn(4) {
		h.loop.After(h.pause(), func() {
			cancelled = true
			h.call(func() { co.Cancel(nil) })
		})
	}
}

func (h *host) post(url string, sent []byte) error {
	response, err := h.services.transport.RoundTrip(must(http.NewRequest(http.MethodPost, url, bytes.NewReader(sent))))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %s", response.Status)
	}
	got, err := io.ReadAll(response.Body)
	if !bytes.HasPrefix(sent, got) || err == nil && len(got) < len(sent) {
		h.failf("a response has other bytes than were sent: %d of %d, error %v", len(got), len(sent), err)
	}
	return err
}
