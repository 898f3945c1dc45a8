package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/discovery"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers"
)

// A feed is a source that delivers what the test gives it.
type feed struct {
	mu      sync.Mutex
	deliver func(discovery.Update)
}

func (f *feed) Watch(ctx context.Context, deliver func(discovery.Update)) {
	f.mu.Lock()
	f.deliver = deliver
	f.mu.Unlock()
	<-ctx.Done()
}

func (f *feed) sources(*config.Check) []discovery.Origin {
	return []discovery.Origin{{Source: f, Name: "feed", Key: "feed"}}
}

func (f *feed) send(r *rig, u discovery.Update) {
	r.pass(0)
	f.mu.Lock()
	deliver := f.deliver
	f.mu.Unlock()
	deliver(u)
}

func listOf(hostname string, addresses ...string) (u discovery.Update) {
	group := new(discovery.Group)
	if hostname != "" {
		group.Labels = probe.Labels("__param_hostname", hostname)
	}
	for _, address := range addresses {
		u.Targets = append(u.Targets, discovery.Target{Address: address, Group: group})
	}
	return u
}

func (r *rig) names() string {
	var names []string
	for entry := range r.Table().All() {
		names = append(names, entry.Name)
	}
	return strings.Join(names, " ")
}

func TestRefreshThatChangesOneTargetLeavesTheOthersOnTheirGrid(t *testing.T) {
	var f feed
	many := addresses(600)
	inBubble(t, Options{Sources: f.sources}, checkOf("module: tcp, every: 1s", a), nil, func(r *rig) {
		f.send(r, listOf("", append(many, b, a, b)...))
		r.pass(2500 * time.Millisecond)
		f.send(r, listOf("", append(many, c)...))
		r.pass(2500 * time.Millisecond)
		for _, address := range append(many, a) {
			equal(r.t, "runs of "+address, r.state("tcp", address).Passed, 5)
			onGrid(r.t, r.startsOf(address), time.Second)
		}
		equal(r.t, "targets", r.Table().Len(), 602)
		equal(r.t, "runners of the one that went", r.runners(b), 0)
		equal(r.t, "health of the one that came", r.state("tcp", c).Health, health.Up)
	})
}

func TestFailingSourceKeepsItsTargetsAlsoThroughAReload(t *testing.T) {
	var f feed
	inBubble(t, Options{Sources: f.sources}, checkOf("module: tcp, every: 1s", a), nil, func(r *rig) {
		f.send(r, listOf("", b, c))
		record := r.Table().Find("tcp", b).Record
		f.send(r, discovery.Update{Err: errors.New("status 500")})
		equal(r.t, "the reload", r.reload(checkOf("module: tcp, every: 1s, labels: {team: new}", a)), nil)
		equal(r.t, "the targets", r.names(), a+" "+b+" "+c)
		equal(r.t, "the record", r.Table().Find("tcp", b).Record, record)
		equal(r.t, "the labels", r.Table().Find("tcp", b).Labels[0].Value, "new")
		equal(r.t, "the problem", r.Table().Checks[0].Sources[1].Problem, "status 500")

		f.send(r, listOf("", b, c))
		equal(r.t, "the problem afterwards", r.Table().Checks[0].Sources[1].Problem, "")
		f.send(r, listOf(""))
		equal(r.t, "the targets of an empty list", r.names(), a)
	})
}

func TestReloadAppliesNewRulesToTheTargetsThatASourceGave(t *testing.T) {
	var f feed
	inBubble(t, Options{Sources: f.sources}, checkOf("name: x, module: tcp", a), nil, func(r *rig) {
		f.send(r, listOf("", b, c))
		load := func(allowed string) {
			text := "modules: {tcp: {prober: tcp, allow_targets: [" + allowed + "]}}\nchecks:\n" + checkOf("name: x, module: tcp", a)
			equal(r.t, "the reload", r.Reload(func() (*config.Config, error) { return config.Parse("test.yml", []byte(text), probers.Table) }), nil)
		}
		load("'" + c + "'")
		equal(r.t, "the targets", r.names(), a+" "+b+" "+c)
		equal(r.t, "the refusal", r.Table().Find("x", b).target.endpoint().refusal, `it is not in the allow_targets of module "tcp"`)
		equal(r.t, "listing of the refused one", r.Table().Lists(r.Table().Config.Modules["tcp"], b), false)
		load("127.0.0.0/8")
		equal(r.t, "the refusal afterwards", r.Table().Find("x", b).target.endpoint().refusal, "")
		equal(r.t, "the targets afterwards", r.names(), a+" "+b+" "+c)
	})
}

func TestRefusedTargetOfAScheduleDoesNotWaitForItsTime(t *testing.T) {
	var f feed
	inBubble(t, Options{Sources: f.sources}, checkOf("module: tcp, schedule: '0 3 * * *', time_zone: UTC", a), nil, func(r *rig) {
		f.send(r, listOf("", b))
		text := "modules: {tcp: {prober: tcp, allow_targets: [192.0.2.1]}}\nchecks:\n" + checkOf("module: tcp, schedule: '0 3 * * *', time_zone: UTC", a)
		equal(r.t, "the reload", r.Reload(func() (*config.Config, error) { return config.Parse("test.yml", []byte(text), probers.Table) }), nil)
		r.pass(firstRunWithin)
		equal(r.t, "the runs of the refused target", len(r.startsOf(b)), 1)
		equal(r.t, "the runs of the other", len(r.startsOf(a)), 0)
	})
}

func TestHostnamesOnOneAddressAreTargetsOfTheirOwn(t *testing.T) {
	var f feed
	inBubble(t, Options{Sources: f.sources}, checkOf("module: web, hostname: check.test", a), nil, func(r *rig) {
		var all discovery.Update
		for _, sent := range []string{"", "one.test", "two.test", "check.test"} {
			all.Targets = append(all.Targets, listOf(sent, b).Targets...)
		}
		f.send(r, all)
		for id, want := range map[string]string{b: "check.test", b + " hostname=one.test": "one.test", b + " hostname=two.test": "two.test"} {
			equal(r.t, "the hostname", r.Table().Find("web", id).target.endpoint().hostname, want)
		}
		equal(r.t, "runners", r.runners(b), 3)
	})
}

func TestReadinessWaitsForASourceAndThenForItsTargets(t *testing.T) {
	for _, once := range []bool{false, true} {
		var f feed
		inBubble(t, Options{Sources: f.sources, Once: once}, checkOf("module: patient, every: 1s", a), map[string]string{b: "h"}, func(r *rig) {
			r.pass(time.Minute)
			equal(r.t, "readiness before the source has answered", r.isReady(), false)
			f.send(r, listOf("", b))
			r.pass(29 * time.Second)
			equal(r.t, "readiness before its target has", r.isReady(), false)
			r.pass(3 * time.Second)
			equal(r.t, "readiness", r.isReady(), true)
			equal(r.t, "health of the listed target", r.state("patient", a).Health, health.Up)
		})
	}
}

func TestSourceCannotGoBeyondTheLimitOfAllChecks(t *testing.T) {
	var f feed
	inBubble(t, Options{Sources: f.sources}, checkOf("module: tcp", a), nil, func(r *rig) {
		f.send(r, listOf("", b))
		f.send(r, listOf("", slices.Repeat([]string{c}, discovery.MaxTargets)...))
		equal(r.t, "the problem", r.Table().Checks[0].Sources[1].Problem, "the checks would have 1000001 targets; the limit is 1000000")
		equal(r.t, "the targets", r.names(), a+" "+b)
	})
}

func TestSourcesWithOneKeyEachKeepTheirOwnTargetsThroughAReload(t *testing.T) {
	var first, second feed
	sources := func(c *config.Check) []discovery.Origin { return append(first.sources(c), second.sources(c)...) }
	inBubble(t, Options{Sources: sources}, checkOf("module: tcp", a), nil, func(r *rig) {
		first.send(r, listOf("", b))
		second.send(r, listOf("", c))
		equal(r.t, "the reload", r.reload(checkOf("module: tcp", a)), nil)
		equal(r.t, "the targets", r.names(), a+" "+b+" "+c)
	})
}

func TestSourceIsFollowedWhileAReloadWaitsForItsFile(t *testing.T) {
	var f feed
	checks := checkOf("module: tcp", a)
	inBubble(t, Options{Sources: f.sources}, checks, nil, func(r *rig) {
		reloaded := make(chan error)
		go func() {
			reloaded <- r.Reload(func() (*config.Config, error) {
				time.Sleep(time.Hour)
				return config.Parse("test.yml", []byte(modules+checks), probers.Table)
			})
		}()
		f.send(r, listOf("", b))
		equal(r.t, "the wait for the new target", time.Since(r.began), 0)
		equal(r.t, "the reload", <-reloaded, nil)
		equal(r.t, "the targets", r.names(), a+" "+b)
	})
}
