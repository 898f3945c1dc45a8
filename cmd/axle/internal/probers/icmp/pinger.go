package icmp

import (
	"cmp"
	"errors"
	"net/netip"
	"syscall"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/coro"
)

// A pinger runs one module's probes on one loop.
type pinger struct {
	*settings
	sockets      sockets
	echo4, echo6 *echo // nil until needed
}

func newPinger(s *settings, env *probe.Env) *pinger {
	return &pinger{settings: s, sockets: probe.PerLoop(env, func() sockets { return sockets{} })}
}

// Start takes the targets that are addresses, for which nothing has to be looked up.
func (g *pinger) Start(r *probe.Run) probe.Stopper {
	if _, err := netip.ParseAddr(r.Target); err != nil {
		return nil
	}
	p := newPing(g.settings, r)
	if err := g.prepare(p, r.Target); err != nil {
		p.Stop(err)
	} else {
		p.begin()
	}
	return p
}

func (g *pinger) Probe(r *probe.Run) error {
	host, _, err := g.Endpoint(r.Target)
	if err != nil {
		return err
	}
	p := newPing(g.settings, r)
	err = g.prepare(p, host)
	if err == nil {
		_, err = coro.Await(r.Co, func(wake func(struct{}, error)) func() {
			p.wake = wake
			p.begin()
			return nil
		})
	}
	return p.conclude(err)
}

// prepare gives p its address, its request and its socket.
func (g *pinger) prepare(p *ping, host string) (err error) {
	r := p.run
	began := r.Loop.Now()
	p.to, err = r.Resolve(host, &g.Family)
	if err != nil {
		return err
	}
	p.resolved = r.Loop.Now()
	p.lookup = p.resolved.Sub(began)
	p.echo, err = g.echoFor(p.to)
	if err != nil {
		return probe.Fail(probe.Local, err)
	}
	s, err := g.socketFor(r, p.to)
	if err == nil {
		s.adopt(p)
	}
	return err
}

func (g *pinger) socketFor(r *probe.Run, to netip.Addr) (*socket, error) {
	source := g.Source.Unmap()
	if source.IsValid() && source.Is4() != to.Is4() {
		return nil, probe.Failf(probe.Unreachable, "%v cannot be reached from source_ip_address %v", to, source)
	}
	s, err := g.sockets.get(r.Loop, socketOptions{v6: to.Is6(), dontFragment: g.DontFragment && to.Is4(), ttl: g.TTL, source: source})
	if errors.Is(err, syscall.EAFNOSUPPORT) {
		return nil, probe.Fail(probe.Unreachable, err)
	}
	return s, probe.Blame(probe.Local, err)
}

func (g *pinger) echoFor(to netip.Addr) (_ *echo, err error) {
	e := &g.echo4
	if to.Is6() {
		e = &g.echo6
	}
	if *e == nil {
		*e, err = newEcho(to.Is6(), cmp.Or(g.PayloadSize, defaultPayload))
	}
	return *e, err
}
