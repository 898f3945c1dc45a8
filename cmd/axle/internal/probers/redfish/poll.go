package redfish

import (
	"cmp"
	"context"
	"net/url"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/client"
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
	return p.pool.Hold(p.digest, p.settings, u)
}

// Release implements probe.Held.
func (s *Session) Release(backSoon bool) { s.pool.sessions.Release(s.key, s, backSoon) }

func (p *prober) Probe(r *probe.Run) error {
	target, err := probe.URL(r.Target, "https")
	session, held := r.Held().(*Session)
	if !held {
		return cmp.Or(err, ErrClosed)
	}
	return r.OffLoop(polls, func(ctx context.Context, report *probe.Report) error { return session.poll(ctx, target, report) })
}

func (s *Session) poll(ctx context.Context, target *url.URL, report *probe.Report) error {
	defer s.HangUp()
	ctx, release := s.pool.withAccount(ctx)
	defer release()
	walk := s.NewWalk(target)
	err := runSteps(ctx, walk, report)
	if walk.TLS != nil {
		report.AddTLS(walk.TLS)
	}
	if peer, ok := s.httpClient().Transport.(*client.Peer); ok {
		peer.Certificates.AddTo(report)
	}
	if walk.Survey.Explain(report); err != nil {
		return err
	}
	return walk.Survey.Report(report, &s.labels)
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
