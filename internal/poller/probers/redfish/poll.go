package redfish

import (
	"cmp"
	"context"

	"github.com/axle/axle/internal/poller/probe"
	"github.com/axle/axle/internal/poller/probers/sensor"
)

var polls = &probe.Lane{Name: "Redfish polls", Limit: 1024}

// walkStages are the stages of a poll. A failure's step is the number of its stage.
var walkStages = []struct {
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
	descs    sensor.Descs
}

// Open implements probe.Kind.
func (s *Settings) Open(env *probe.Env, m *probe.Module) probe.Prober {
	pool := probe.PerProcess(env, func() *Pool { return NewPool(Options{UserAgent: env.UserAgent, Logger: env.Logger, Net: env.Net}) })
	return &prober{settings: s, digest: m.Digest, pool: pool, descs: sensor.DescsOf()}
}

func (p *prober) Hold(target string) probe.Held {
	u, err := probe.URL(target, "https")
	if err != nil {
		return nil
	}
	return p.pool.Hold(p.digest, p.settings, u)
}

// Release implements probe.Held.
func (s *Session) Release(backSoon bool) { s.pool.Release(s, backSoon) }

func (p *prober) Probe(r *probe.Run) error {
	target, err := probe.URL(r.Target, "https")
	session, held := r.Held().(*Session)
	if !held {
		return cmp.Or(err, ErrClosed)
	}
	return r.OffLoop(polls, func(ctx context.Context, report *probe.Report) error {
		defer session.HangUp()
		walk := session.NewWalk(target)
		err := runStages(ctx, walk, report)
		if walk.TLS != nil {
			report.AddTLS(walk.TLS)
		}
		for _, note := range walk.Notes {
			report.Note(note)
		}
		if err != nil {
			return err
		}
		return walk.Readings.Report(report, p.descs)
	})
}

func runStages(ctx context.Context, walk *Walk, report *probe.Report) error {
	for i, stage := range walkStages {
		if err := stage.run(walk, ctx); err != nil {
			report.Step = uint16(i + 1)
			return probe.During(stage.name, err)
		}
		report.Note(stage.name + ": done")
	}
	return nil
}
