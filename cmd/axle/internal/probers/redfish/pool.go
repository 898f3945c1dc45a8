// Package redfish is the prober that reads a BMC's sensors, and its client for
// Redfish. It keeps one session with each BMC, whichever checks, scrapers and
// loops ask. Calls that take a context block, and belong off the loop.
package redfish

import (
	"context"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	// linger is how long a session that only scrapers use outlives its last probe.
	linger = 5 * time.Minute

	// maxIdle bounds such sessions, whose addresses are the scrapers' to choose.
	maxIdle = 10_000
)

// Options configure a Pool.
type Options struct {
	UserAgent string
	Logger    *slog.Logger
	Net       probe.Net
}

// Pool holds the sessions of a process. Any goroutine may use it.
type Pool struct {
	options Options
	ctx     context.Context // of log-ins and log-outs, which outlive the probes that cause them
	abort   context.CancelFunc
	leaving sync.WaitGroup

	reading     context.Context // of every other request
	stopReading context.CancelFunc

	held atomic.Int64 // bytes, by the accounts of all polls

	mu       sync.Mutex
	sessions map[sessionKey]*Session
	bmcs     map[bmcKey]*bmc
	idle     int // sessions with an expiry
	closed   bool
}

type sessionKey struct{ module, root string }

// bmc is what the sessions of all modules with one BMC share.
type bmc struct {
	key      bmcKey
	slots    chan struct{} // one for each request under way
	sessions int           // that have not ended; guarded by the pool's mu
}

// bmcKey has the proxy, since behind two of them one address may be two BMCs.
type bmcKey struct{ root, proxy string }

// NewPool returns a pool without sessions.
func NewPool(o Options) *Pool {
	p := &Pool{options: o, sessions: map[sessionKey]*Session{}, bmcs: map[bmcKey]*bmc{}}
	p.ctx, p.abort = context.WithCancel(context.Background())
	p.reading, p.stopReading = context.WithCancel(context.Background())
	return p
}

// Hold returns the session of a module with the BMC at target, to be given back with Release. It does no I/O.
func (p *Pool) Hold(digest string, settings *Settings, target *url.URL) *Session {
	root := standardRoot(target)
	key := sessionKey{digest, origin(root) + strings.ToLower(root.Path)}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[key]
	if s == nil {
		s = &Session{pool: p, key: key, settings: settings, root: root, bmc: p.join(key.root, settings), ended: p.closed}
		if !p.closed {
			p.sessions[key] = s
		}
	}
	s.holders++
	p.stopExpiry(s)
	return s
}

// join counts a new session with the BMC at root. It is called with p.mu held.
func (p *Pool) join(root string, settings *Settings) *bmc {
	key := bmcKey{root: root}
	if proxy := settings.Client.ProxyURL.URL; proxy != nil {
		key.proxy = proxy.Host
	}
	if p.bmcs[key] == nil {
		p.bmcs[key] = &bmc{key: key, slots: make(chan struct{}, requestsAtOnce)}
	}
	p.bmcs[key].sessions++
	return p.bmcs[key]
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
	if !backSoon || !worthKeeping || s.obsolete || p.idle == maxIdle {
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
	p.idle++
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
	p.stopReading() // a log-out would otherwise wait behind a slow BMC's answers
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
	p.stopExpiry(s)
	p.leaving.Go(func() {
		s.end()
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.bmc.sessions--; s.bmc.sessions == 0 {
			delete(p.bmcs, s.bmc.key)
		}
	})
}

// stopExpiry is called with p.mu held.
func (p *Pool) stopExpiry(s *Session) {
	if s.expiry != nil {
		s.expiry.Stop()
		s.expiry = nil
		p.idle--
	}
}
