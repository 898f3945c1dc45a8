package sensor

import (
	"sync/atomic"
	"unique"
)

// maxClaims bounds the memory of a target whose sensors come and go.
const maxClaims = 2 * maxSources

// claim says that a source had a label.
type claim struct {
	holding
	name, place, label string
}

// storedClaim is shared by all targets, because the servers of one model make the same claims.
type storedClaim = unique.Handle[claim]

// Memory keeps the labels of one target's sensors from poll to poll, so that a
// series stays with its sensor while another of the same name cannot be read.
// Any goroutine may use it, and its zero value is empty.
type Memory struct{ claims atomic.Pointer[[]storedClaim] }

// IsEmpty reports whether there is nothing to keep.
func (m *Memory) IsEmpty() bool { return len(m.load()) == 0 }

func (m *Memory) load() []storedClaim {
	if claims := m.claims.Load(); claims != nil {
		return *claims
	}
	return nil
}

func (m *Memory) store(claims []storedClaim) { m.claims.Store(&claims) }

func (n *namer) claims() []storedClaim {
	claims := make([]storedClaim, 0, min(len(n.held), maxClaims))
	for _, c := range n.held {
		if len(claims) == maxClaims {
			break
		}
		claims = append(claims, unique.Make(c))
	}
	return claims
}
