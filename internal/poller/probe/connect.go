package probe

import (
	"cmp"
	"context"
	"net/netip"
	"strings"

	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/port"
	"github.com/axle/axle/stream"
)

// converse is the tcp and unix probers. It runs within the probe's deadline.
func (r *run) converse() error {
	g := r.target.module.Dialogue()
	k, err := r.kit(g)
	if err != nil {
		return err
	}
	r.log.secrets = k.hide
	conn, host, err := r.connect()
	if err != nil {
		return err
	}
	r.log.note("connected")
	if err = r.talk(conn, g, k, host); err != nil {
		conn.Abort() // so that a hung peer holds no descriptor
		return err
	}
	conn.Close()
	return nil
}

func (r *run) talk(conn *stream.Conn, g *config.Dialogue, k *kit, host string) (err error) {
	if g.TLS {
		if err := r.shakeHands(conn, k, host); err != nil {
			return err
		}
	}
	r.result.flags |= hasRegexVerdict | hasBytesVerdict
	d := dialogue{outcome: &r.outcome, settings: g, wire: conn, secrets: k.secrets, out: r.scratch}
	for i := 0; i < len(g.Steps) && err == nil; i++ {
		if err = d.play(i); err == nil && g.Steps[i].StartTLS {
			err, d.lineEnd = r.shakeHands(conn, k, host), ""
		}
	}
	d.addCaptured()
	r.scratch = d.out
	return err
}

// connect also returns the name that the peer's certificate should have.
func (r *run) connect() (conn *stream.Conn, host string, err error) {
	t := r.target
	// The port's own timeouts must not come before the probe's.
	options := port.Options{ConnectTimeout: t.timeout + grace, WriteTimeout: t.timeout + grace}
	network, host, address := "unix", t.address, t.address
	if tcp := t.module.TCP; tcp != nil {
		network, options.Source = "tcp", tcp.Source
		if host, address, err = r.locate(&tcp.Family); err != nil {
			return nil, "", err
		}
	}
	if conn, err = stream.Dial(r.co, network, address, options); err != nil && isTimeout(err) {
		err = during("connecting", err)
	}
	return conn, host, err
}

// locate returns the target's host, and the address to dial.
func (r *run) locate(f *config.Family) (host, address string, err error) {
	address = r.target.address
	literal, err := netip.ParseAddrPort(address)
	if err != nil || literal.Port() == 0 {
		return r.lookUp(f)
	}
	host = strings.Trim(address[:strings.LastIndexByte(address, ':')], "[]")
	ip, err := choose(host, f, literal.Addr())
	r.result.setAddress(ip, 0)
	return host, address, err
}

func (r *run) lookUp(f *config.Family) (host, address string, err error) {
	host, service, err := config.SplitAddress(r.target.address)
	if err != nil {
		return "", "", err
	}
	m := r.target.module
	began := m.loop.Now()
	found, err := offload(r, lookupLane, func(ctx context.Context) (netip.AddrPort, error) {
		resolver := m.prober.options.Resolver
		number, err := resolver.LookupPort(ctx, "tcp", service)
		if err != nil {
			return netip.AddrPort{}, blame(Parse, err)
		}
		ip, err := resolve(ctx, resolver, host, f)
		return netip.AddrPortFrom(ip, uint16(number)), err
	})
	r.result.setAddress(found.Addr(), m.loop.Now().Sub(began))
	if err != nil && reasonFor(err) == Timeout {
		err = blame(DNS, during("looking up "+host, err))
	}
	if err == nil {
		r.log.note(host + " is " + found.Addr().String())
	}
	return host, found.String(), err
}

func (r *run) shakeHands(conn *stream.Conn, k *kit, host string) error {
	settings := k.tls.Clone()
	settings.ServerName = cmp.Or(settings.ServerName, r.target.hostname, host)
	if err := conn.StartTLS(settings); err != nil {
		return blameUnlessLate(TLS, during("in the TLS handshake", err))
	}
	if state, ok := conn.ConnectionState(); ok {
		r.addTLS(&state)
	}
	return nil
}
