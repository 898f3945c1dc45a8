package trace

import "fmt"

// Subject is the host, socket, process or link that an event is about.
type Subject interface {
	fmt.Stringer
	// Identity stands for the subject in the digest.
	Identity() uint64
}

// Local is a subject on one host.
type Local interface {
	Subject
	Host() *Host
}

// Connection is one end of a stream, which a timeline draws from its start to its end.
type Connection interface {
	Local
	IsConnection()
}

// Host is a host as the history knows it.
type Host struct {
	ID   uint64
	Name string
}

func (h *Host) String() string { return h.Name }

// Identity implements Subject.
func (h *Host) Identity() uint64 { return h.ID }

// Host implements Local.
func (h *Host) Host() *Host { return h }

// Path is the way from one host to another.
type Path struct{ From, To *Host }

func (p Path) String() string { return p.From.Name + " -> " + p.To.Name }

// Identity implements Subject.
func (p Path) Identity() uint64 { return p.From.ID<<32 ^ p.To.ID }

// Link is both paths between two hosts.
type Link struct{ A, B *Host }

// Between returns the same link whichever host comes first.
func Between(a, b *Host) Link {
	if a.ID > b.ID {
		a, b = b, a
	}
	return Link{a, b}
}

func (l Link) String() string { return l.A.Name + " <-> " + l.B.Name }

// Identity implements Subject.
func (l Link) Identity() uint64 { return l.A.ID<<32 ^ l.B.ID }
