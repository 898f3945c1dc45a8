package icmp

import (
	"cmp"
	"errors"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/poller/probe"
)

// lastWait is how long the last request is given for its reply, unless half the timeout is less.
const lastWait = time.Second

// A pinger runs one module's probes on one loop.
type pinger struct {
	*settings
	sockets      sockets
	echo4, echo6 *echo // nil until needed
}

func newPinger(s *settings, env *probe.Env) *pinger {
	return &pinger{settings: s, sockets: probe.PerLoop(env, func() sockets { return sockets{} })}
}

var sparePings = sync.Pool{New: func() any { return &ping{news: coro.NewChan[struct{}](1)} }}

func (g *pinger) Probe(r *probe.Run) error {
	p, _ := sparePings.Get().(*ping)
	defer sparePings.Put(p)
	*p = ping{packets: p.packets[:0], news: p.news}
	var spent phases
	err := g.ping(r, p, &spent)
	report(&r.Report, p, spent, g.Count > 1)
	return err
}

func (g *pinger) ping(r *probe.Run, p *ping, spent *phases) error {
	host, _, err := g.Endpoint(r.Target)
	if err != nil {
		return err
	}
	began := r.Loop.Now()
	if p.to, err = r.Resolve(host, &g.Family); err != nil {
		return err
	}
	resolved := r.Loop.Now()
	spent.resolve = resolved.Sub(began)
	s, err := g.socketFor(r, p.to)
	if err != nil {
		return err
	}
	if p.echo, err = g.echoFor(p.to); err != nil {
		return probe.Fail(probe.Local, err)
	}
	s.token++
	p.token = s.token
	defer s.abandon(p)

	drops := s.dropped(resolved, dropsLife)
	err = g.exchange(r, s, p)
	if len(p.packets) > 0 {
		spent.setup = p.packets[0].sent.Sub(resolved)
	}
	if err != nil && probe.ReasonOf(err) != probe.Timeout {
		return probe.Blame(probe.Local, err)
	}
	if p.replies > 0 && p.replies == len(p.packets) {
		return nil
	}
	return cmp.Or(shortage(s, p, drops, spent.setup), verdict(p))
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

// exchange sends the requests that can be answered in time, and waits for their replies.
func (g *pinger) exchange(r *probe.Run, s *socket, p *ping) error {
	count := 1
	if g.Count > 1 {
		left := r.TimeLeft()
		count = min(g.Count, 1+int((left-min(lastWait, left/2))/g.Interval))
	}
	err := s.send(r.Co, p)
	for i := 1; i < count && err == nil; i++ {
		due := p.packets[0].sent.Add(time.Duration(i) * g.Interval)
		if err = r.Co.Sleep(due.Sub(r.Loop.Now())); err == nil {
			err = s.send(r.Co, p)
		}
	}
	if err != nil {
		return err
	}
	return p.await(r.Co)
}

// shortage returns an error if a missing reply may be the poller's own doing.
// drops is the socket's count from before the ping, and held its wait for the socket.
func shortage(s *socket, p *ping, drops int, held time.Duration) error {
	now := s.loop.Now()
	switch {
	case s.closed:
		return probe.Failf(probe.Local, "the socket for pings was closed")
	case len(p.packets) == 0, p.waiting > 0 && (s.batches == p.lastBatch || held > now.Sub(p.packets[0].sent)):
		return probe.Failf(probe.Local, "the socket for pings had no room for a request in time; raise net.core.wmem_max")
	case p.waiting > 0 && s.dropped(now, 0) != drops:
		return probe.Failf(probe.Local, "the socket for pings had no room for some replies; raise net.core.rmem_max")
	case errors.Is(p.refusal, syscall.ENOBUFS), errors.Is(p.refusal, syscall.ENOMEM):
		return probe.Fail(probe.Local, probe.During("sending the request", p.refusal))
	}
	return nil
}

var errNoReply = probe.Failf(probe.Timeout, "no reply came in time")

// verdict judges a ping that lacks a reply.
func verdict(p *ping) error {
	switch {
	case p.replies > 0:
		return nil
	case errors.Is(p.refusal, syscall.EMSGSIZE):
		return probe.Failf(probe.Limit, "the request is too long for the path, and dont_fragment is set")
	case p.refusal != nil:
		return probe.Fail(probe.Unreachable, probe.During("sending the request", p.refusal))
	}
	return errNoReply
}
