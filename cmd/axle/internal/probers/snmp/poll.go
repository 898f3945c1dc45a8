package snmp

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/codec"
	"github.com/axle/axle/cmd/axle/internal/probers/snmp/mib"
)

// manyValues are too many to render on the loop, and to keep room for afterwards.
const manyValues = 20_000

var renderings = &probe.Lane{Name: "large SNMP walks", Limit: 2}

var (
	descDuration     = &probe.Desc{Name: "snmp_scrape_duration_seconds", Help: "Time that the module took, with making its samples."}
	descWalkDuration = &probe.Desc{Name: "snmp_scrape_walk_duration_seconds", Help: "Time that the module's requests took."}
	descSent         = &probe.Desc{Name: "snmp_scrape_packets_sent", Help: "Requests sent for the module, repeated ones included."}
	descRetried      = &probe.Desc{Name: "snmp_scrape_packets_retried", Help: "Requests that were repeated for want of an answer."}
	descValues       = &probe.Desc{Name: "snmp_scrape_pdus_returned", Help: "Values that the device gave for the module."}
	descSkipped      = &probe.Desc{Name: "snmp_scrape_values_skipped", Help: "Values that gave no sample, because they were malformed, of the wrong type or there twice."}
)

// A prober runs one module's polls on one loop.
type prober struct {
	*settings
	network     *network
	credentials probe.Fresh[*credentials]
}

// held is what a prober keeps for one target.
type held struct {
	network *network
	key     sessionKey
	session *session       // nil before version 3
	earlier []probe.Column // the last poll's traffic and errors
}

// Hold implements probe.Holder.
func (p *prober) Hold(target string) probe.Held {
	h := &held{network: p.network}
	if p.auth.Version == 3 {
		h.key = sessionKey{p.auth.identity, target}
		h.session = p.network.sessions.Hold(h.key, func(bool) *session { return new(session) })
	}
	return h
}

// Release implements probe.Held.
func (h *held) Release(backSoon bool) {
	if h.session != nil {
		h.network.sessions.Release(h.key, h.session, backSoon)
	}
}

// A workspace is the room that a poll needs, which the next one can use again.
type workspace struct {
	values   mib.Values
	renderer mib.Renderer
	large    bool // it has grown too much to keep, or a lane may still have it
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Probe gives the samples of all modules, or of none.
func (p *prober) Probe(r *probe.Run) error {
	h, _ := r.Held().(*held)
	c, err := p.newClient(r, h.session)
	if err != nil {
		return err
	}
	defer c.close()
	w, _ := workspaces.Get().(*workspace)
	w.renderer.Reset(mib.Options{WrapCounters: !p.library.options.KeepCounters, ZeroForText: p.exported})
	for i := 0; i < len(p.modules) && err == nil; i++ {
		err = p.readModule(c, p.modules[i], w)
	}
	if err == nil {
		columns := w.renderer.Columns()
		r.SetColumns(columns, h.earlier)
		h.earlier = interfaceCounters(columns)
	}
	if !w.large {
		workspaces.Put(w)
	}
	return err
}

func (p *prober) newClient(r *probe.Run, s *session) (*client, error) {
	credentials, err := p.credentials.Get(r)
	if err != nil {
		return nil, err
	}
	route, err := p.routeTo(r)
	if err != nil {
		return nil, err
	}
	scope := codec.Scope{EngineID: p.contextEngineID, Context: []byte(cmp.Or(p.context, p.auth.Context))}
	c := &client{route: route, run: r, network: p.network, security: security{credentials: credentials, scope: scope, session: s}}
	return c, c.open()
}

func (p *prober) routeTo(r *probe.Run) (route, error) {
	a, err := parseTarget(r.Target)
	if err != nil {
		return route{}, err
	}
	family := p.Family
	if a.family != "" {
		family = probe.Family{Preferred: a.family}
	}
	ip, err := r.Resolve(a.host, &family)
	if err != nil {
		return route{}, err
	}
	port, err := r.ResolvePort("udp", a.port)
	return route{
		to: netip.AddrPortFrom(ip, port), source: p.library.options.Source, overTCP: a.overTCP,
		anyAddress: slices.ContainsFunc(p.modules, func(m *module) bool { return m.AnyAddress }),
	}, err
}

func (p *prober) readModule(c *client, m *module, w *workspace) error {
	var skipped mib.Skipped
	r := c.run
	began, sent, retried := r.Loop.Now(), c.sent, c.retried
	w.values.Reset()
	err := (&reader{client: c, module: &m.Module, values: &w.values, skipped: &skipped}).read()
	walked, values := r.Loop.Now(), w.values.Len()
	w.large = w.large || values > manyValues
	if err == nil {
		err = w.render(r, m, &skipped)
	}
	if err != nil {
		return err
	}
	r.Note(fmt.Sprintf("%s: %d values", m.labels[0].Value, values))
	if skipped.Count > 0 {
		r.Note(fmt.Sprintf("%d skipped; the first: %s", skipped.Count, skipped.First))
	}
	if skipped.Count > 0 || !p.exported {
		w.renderer.AddGauge(descSkipped, m.labels, float64(skipped.Count))
	}
	w.renderer.AddGauge(descSent, m.labels, float64(c.sent-sent))
	w.renderer.AddGauge(descRetried, m.labels, float64(c.retried-retried))
	w.renderer.AddGauge(descValues, m.labels, float64(values))
	w.renderer.AddGauge(descWalkDuration, m.labels, walked.Sub(began).Seconds())
	w.renderer.AddGauge(descDuration, m.labels, r.Loop.Now().Sub(began).Seconds())
	return nil
}

func (w *workspace) render(r *probe.Run, m *module, skipped *mib.Skipped) error {
	if !w.large {
		return w.renderer.Render(&m.Module, &w.values, skipped)
	}
	_, err := probe.Offload(r, renderings, func(context.Context) (struct{}, error) {
		return struct{}{}, w.renderer.Render(&m.Module, &w.values, skipped)
	})
	return err
}

// interfaceCounters returns the columns from which a device's page works out rates.
func interfaceCounters(columns []probe.Column) (kept []probe.Column) {
	for _, c := range columns {
		switch c.Desc.Name {
		case "ifHCInOctets", "ifHCOutOctets", "ifInOctets", "ifOutOctets", "ifInErrors", "ifOutErrors":
			kept = append(kept, c)
		}
	}
	return kept
}
