// Package redfish is a client for the part of Redfish that leads to a BMC's
// sensors. It keeps one session with each BMC, whichever checks, scrapers and
// loops ask. Calls that take a context block, and belong off the loop.
package redfish

import (
	"context"
	"log/slog"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/axle/axle/internal/poller/config"
)

// linger is how long a session that only scrapers use outlives its last probe.
const linger = 5 * time.Minute

// Options configure a Pool.
type Options struct {
	_ [0]func()

	UserAgent string
	Logger    *slog.Logger
	Resolver  *net.Resolver
}

// Pool holds the sessions of a process. Any goroutine may use it.
type Pool struct {
	options Options
	ctx     context.Context // of log-ins and log-outs, which outlive the probes that cause them
	abort   context.CancelFunc
	leaving sync.WaitGroup

	mu       sync.Mutex
	sessions map[sessionKey]*Session
	closed   bool
}

type sessionKey struct{ module, root string }

// NewPool returns a pool without sessions.
func NewPool(o Options) *Pool {
	p := &Pool{options: o, sessions: map[sessionKey]*Session{}}
	p.ctx, p.abort = context.WithCancel(context.Background())
	return p
}

// Hold returns the session of a module with the BMC at target, to be given back with Release. It does no I/O.
func (p *Pool) Hold(m *config.Module, target *url.URL) *Session {
	root := *target
	if root.Path == "" || root.Path == "/" {
		root.Path = serviceRoot
	}
	key := sessionKey{m.Digest, root.String()}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[key]
	if s == nil {
		s = &Session{pool: p, key: key, settings: m.Redfish, root: &root, slots: make(chan struct{}, requestsAtOnce), ended: p.closed}
		if !p.closed {
			p.sessions[key] = s
		}
	}
	s.holders++
	if s.expiry != nil {
		s.expiry.Stop()
		s.expiry = nil
	}
	return s
}

// Release gives a session back. The last holder ends it, unless that one
// expects to be back: then it waits for the next probe, but not for ever.
func (p *Pool) Release(s *Session, backSoon bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.holders--; s.holders > 0 || p.sessions[s.key] != s {
		return
	}
	wait, worthKeeping := s.keepFor()
	if !backSoon || !worthKeeping || s.obsolete {
		p.retire(s)
		return
	}
	var expiry *time.Timer
	expiry = time.AfterFunc(wait, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.expiry == expiry {
			p.retire(s)
		}
	})
	s.expiry = expiry
}

// Retain ends the sessions of modules whose digest keep refuses, each once nobody holds it.
func (p *Pool) Retain(keep func(digest string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, s := range p.sessions {
		if s.obsolete = !keep(key.module); s.obsolete && s.holders == 0 {
			p.retire(s)
		}
	}
}

// Close logs out of every session. When ctx ends first, it gives up and returns the cause.
func (p *Pool) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.sessions {
		p.retire(s)
	}
	p.mu.Unlock()
	defer p.abort()
	stop := context.AfterFunc(ctx, p.abort)
	p.leaving.Wait()
	if !stop() {
		return context.Cause(ctx)
	}
	return nil
}

// retire is called with p.mu held.
func (p *Pool) retire(s *Session) {
	delete(p.sessions, s.key)
	if s.expiry != nil {
		s.expiry.Stop()
		s.expiry = nil
	}
	p.leaving.Go(s.end)
}
