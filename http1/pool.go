package http1

import (
	"container/list"
	"slices"
)

// pool holds a transport's idle connections.
type pool struct {
	byDestination map[destination][]*clientConn // each the oldest first
	byAge         list.List
}

func (p *pool) len() int { return p.byAge.Len() }

func (p *pool) oldest() *clientConn { return p.byAge.Front().Value.(*clientConn) }

func (p *pool) add(c *clientConn) {
	if p.byDestination == nil {
		p.byDestination = map[destination][]*clientConn{}
	}
	p.byDestination[c.to] = append(p.byDestination[c.to], c)
	c.place = p.byAge.PushBack(c)
}

// take returns the connection that was used last, which is the least likely to have been closed, or nil.
func (p *pool) take(to destination) *clientConn {
	conns := p.byDestination[to]
	if len(conns) == 0 {
		return nil
	}
	c := conns[len(conns)-1]
	p.removeAt(conns, len(conns)-1)
	return c
}

func (p *pool) remove(c *clientConn) {
	conns := p.byDestination[c.to]
	p.removeAt(conns, slices.Index(conns, c))
}

func (p *pool) removeAt(conns []*clientConn, i int) {
	c := conns[i]
	if len(conns) == 1 {
		delete(p.byDestination, c.to)
	} else {
		p.byDestination[c.to] = slices.Delete(conns, i, i+1)
	}
	p.byAge.Remove(c.place)
	c.place = nil
	c.timer.Cancel()
}
