package poller

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// requestGrace is how long a client keeps its connection in any case, to send its request.
const requestGrace = 100 * time.Millisecond

// clients keeps the web port's connections from taking the descriptors that
// checks need. At the limit, a new one takes the place of the one that has been idle longest.
type clients struct {
	limit   func() int
	stopped <-chan struct{}

	mu   sync.Mutex
	open map[net.Conn]*list.Element // a place in idle, or nil while it is being served
	idle list.List                  // of idleClient, the oldest first
}

type idleClient struct {
	conn  net.Conn
	since time.Time
}

// track is the server's ConnState. The server accepts no more while it waits for room.
func (c *clients) track(conn net.Conn, state http.ConnState) {
	for state == http.StateNew && !c.makeRoom() {
		select {
		case <-c.stopped:
			return
		case <-time.After(requestGrace / 10):
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	place, known := c.open[conn]
	if place != nil {
		c.idle.Remove(place)
	}
	switch {
	case state == http.StateNew, known && state == http.StateIdle:
		c.open[conn] = c.idle.PushBack(idleClient{conn, time.Now()})
	case known && state == http.StateActive:
		c.open[conn] = nil
	default:
		delete(c.open, conn)
	}
}

// makeRoom reports whether there is room for one more connection.
func (c *clients) makeRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for limit := c.limit(); len(c.open) >= limit; {
		if c.idle.Len() == 0 {
			return false
		}
		oldest, _ := c.idle.Front().Value.(idleClient)
		if time.Since(oldest.since) < requestGrace {
			return false
		}
		c.idle.Remove(c.idle.Front())
		delete(c.open, oldest.conn)
		if secured, ok := oldest.conn.(*tls.Conn); ok {
			oldest.conn = secured.NetConn() // a goodbye could block
		}
		oldest.conn.Close()
	}
	return true
}
