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

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/pool"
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

	held   atomic.Int64 // bytes, by the accounts of all polls
	cached atomic.Int64 // bytes, in the part caches of all sessions

	sessions pool.Pool[sessionKey, *Session]

	mu   sync.Mutex
	bmcs map[bmcKey]*bmc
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
	p := &Pool{options: o, bmcs: map[bmcKey]*bmc{}}
	p.ctx, p.abort = context.WithCancel(context.Background())
	p.reading, p.stopReading = context.WithCancel(context.Background())
	return p
}

// Hold returns the session of a module with the BMC at target, to be given back with Release. It does no I/O.
func (p *Pool) Hold(digest string, settings *Settings, target *url.URL) *Session {
	root := standardRoot(target)
	key := sessionKey{digest, origin(root) + strings.ToLower(root.Path)}
	return p.sessions.Hold(key, func(closed bool) *Session {
		return &Session{pool: p, key: key, settings: settings, root: root, bmc: p.join(key.root, settings), ended: closed}
	})
}

// join counts a new session with the BMC at root.
func (p *Pool) join(root string, settings *Settings) *bmc {
	key := bmcKey{root: root}
	if proxy := settings.Client.ProxyURL.URL; proxy != nil {
		key.proxy = proxy.Host
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bmcs[key] == nil {
		p.bmcs[key] = &bmc{key: key, slots: make(chan struct{}, requestsAtOnce)}
	}
	p.bmcs[key].sessions++
	return p.bmcs[key]
}

// Retain ends the sessions of modules whose digest keep refuses, each once nobody holds it.
func (p *Pool) Retain(keep func(digest string) bool) {
	p.sessions.Retain(func(key sessionKey) bool { return keep(key.module) })
}

// Close logs out of every session. When ctx ends first, it gives up and returns the cause.
func (p *Pool) Close(ctx context.Context) error {
	p.stopReading() // a log-out would otherwise wait behind a slow BMC's answers
	p.sessions.Close()
	defer p.abort()
	stop := context.AfterFunc(ctx, p.abort)
	p.leaving.Wait()
	if !stop() {
		return context.Cause(ctx)
	}
	return nil
}

// Retire implements pool.Value: it logs out in the background.
func (s *Session) Retire() {
	p := s.pool
	p.leaving.Go(func() {
		s.end()
		p.mu.Lock()
		defer p.mu.Unlock()
		s.bmc.sessions--
		if s.bmc.sessions == 0 {
			delete(p.bmcs, s.bmc.key)
		}
	})
}
