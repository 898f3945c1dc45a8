package redfish

import (
	"cmp"
	"context"
	"net/url"
	"sync/atomic"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

var polls = &probe.Lane{Name: "Redfish polls", Limit: 1024}

// steps are those of a poll. A failure names the number of its step.
var steps = []struct {
	name string
	run  func(*Walk, context.Context) error
}{
	{"finding the service root", (*Walk).FindRoot},
	{"logging in", (*Walk).LogIn},
	{"listing the chassis", (*Walk).ListChassis},
	{"reading the sensors", (*Walk).ReadSensors},
}

type prober struct {
	settings *Settings
	digest   string
	pool     *Pool
}

// Open implements probe.Kind.
func (s *Settings) Open(env *probe.Env, m *probe.Module) probe.Prober {
	pool := probe.PerProcess(env, func() *Pool { return NewPool(Options{UserAgent: env.UserAgent, Logger: env.Logger, Net: env.Net}) })
	return &prober{settings: s, digest: m.Digest, pool: pool}
}

func (p *prober) Hold(target string) probe.Held {
	u, err := probe.URL(target, "https")
	if err != nil {
		return nil
	}
	return &reader{Session: p.pool.Hold(p.digest, p.settings, u)}
}

// reader is one holder of a session: a scheduled target for as long as it is listed, or a scrape for one probe.
// It is told once of each part that is gone. A target remembers that fault itself, until it is forgotten.
type reader struct {
	*Session
	lossesTold atomic.Uint64
}

// Release implements probe.Held.
func (s *Session) Release(backSoon bool) { s.pool.sessions.Release(s.key, s, backSoon) }

func (p *prober) Probe(r *probe.Run) error {
	target, err := probe.URL(r.Target, "https")
	reader, held := r.Held().(*reader)
	if !held {
		return cmp.Or(err, ErrClosed)
	}
	return r.OffLoop(polls, func(ctx context.Context, report *probe.Report) error { return reader.poll(ctx, target, report) })
}

func (r *reader) poll(ctx context.Context, target *url.URL, report *probe.Report) error {
	defer r.HangUp()
	ctx, release := r.pool.withAccount(ctx)
	defer release()
	walk := r.NewWalk(target)
	err := runSteps(ctx, walk, report)
	if walk.TLS != nil {
		report.AddTLS(walk.TLS)
	}
	if peer, ok := r.httpClient().Transport.(*client.Peer); ok {
		peer.Certificates.AddTo(report)
	}
	walk.Survey.Explain(report)
	if err != nil {
		return err
	}
	return r.report(ctx, walk, report)
}

// report hands over what a walk found, and the parts that it misses.
func (r *reader) report(ctx context.Context, walk *Walk, report *probe.Report) error {
	if err := walk.Survey.Settle(&r.labels); err != nil {
		return err
	}
	gone, losses := r.presence.update(walk, r.lossesTold.Load())
	for _, p := range gone {
		walk.Survey.AddGone(p.part)
		report.Note("gone: " + p.part.Kind + " " + p.part.Name)
	}
	if err := walk.Survey.Report(report); err != nil {
		return err
	}
	report.SetCoverage(walk.coverage(gone))
	if ctx.Err() == nil { // Otherwise the report comes too late to be read.
		r.lossesTold.Store(losses)
	}
	return nil
}

func runSteps(ctx context.Context, walk *Walk, report *probe.Report) error {
	for i, step := range steps {
		if err := step.run(walk, ctx); err != nil {
			report.Step = uint16(i + 1)
			return probe.During(step.name, err)
		}
		report.Note(step.name + ": done")
	}
	return nil
}
