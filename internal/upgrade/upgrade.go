// Package upgrade is how package http1 hands a connection that has switched protocols to package websocket, and how
// the server keeps track of it afterwards. Everything is for the loop.
package upgrade

import (
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/list"
	"github.com/axle/axle/port"
)

// Source is a hijacked connection, or the body of a response with status 101.
type Source interface {
	// HandOver gives up the port, whose handler the caller must replace before it returns to the loop. It fails if
	// the connection has ended.
	HandOver() (Handover, error)
}

// Handover is a connection between two protocols.
type Handover struct {
	Loop   *core.Loop
	Port   *port.Port
	Input  []byte  // what came before the port's Data
	EOF    bool    // the port has heard EOF
	Roster *Roster // of the server, to join; nil for a client
}

// Protocol is a connection after the handover, as its server sees it.
type Protocol interface {
	// GoAway starts to close the connection in an orderly way.
	GoAway()
	// Lingers reports that the connection has ended, and the kernel has all its bytes.
	Lingers() bool
	// Abort drops the connection.
	Abort(cause error)
}

// Roster lists the connections that a server has handed over, until their ports have ended.
type Roster struct {
	// OnLeave is called whenever a member has left.
	OnLeave func()

	members list.List[Member]
	len     int
	closing bool
}

// Member is a connection's place in a roster. Embed it by value.
type Member struct {
	roster   *Roster
	links    list.Links[Member]
	protocol Protocol
}

func linksOf(m *Member) *list.Links[Member] { return &m.links }

// Join adds a connection. If the server is shutting down, the connection is told to go away at once.
func (r *Roster) Join(m *Member, p Protocol) {
	m.roster, m.protocol = r, p
	r.members.Push(m, linksOf)
	r.len++
	if r.closing {
		p.GoAway()
	}
}

// Leave undoes Join. It does nothing to a member that is in no roster.
func (m *Member) Leave() {
	if r := m.roster; r != nil {
		r.members.Remove(m, linksOf)
		r.len--
		*m = Member{}
		r.OnLeave()
	}
}

// Len returns the number of members.
func (r *Roster) Len() int { return r.len }

// GoAway tells every member to go away, and those that join later too.
func (r *Roster) GoAway() {
	r.closing = true
	for m := r.members.First; m != nil; m = m.links.Next {
		m.protocol.GoAway()
	}
}

// AllLinger reports whether every member lingers.
func (r *Roster) AllLinger() bool {
	for m := r.members.First; m != nil; m = m.links.Next {
		if !m.protocol.Lingers() {
			return false
		}
	}
	return true
}

// Abort drops every member. They leave on a later turn.
func (r *Roster) Abort(cause error) {
	for m := r.members.First; m != nil; m = m.links.Next {
		m.protocol.Abort(cause)
	}
}
