package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

// A bubble's clock starts at midnight UTC on Saturday, 1 January 2000.
func TestScheduledCheckRunsAtItsTimesOnly(t *testing.T) {
	const address = "127.0.0.1:1"
	checks := checkOf("module: tcp, schedule: '0 3 * * 1-5', time_zone: Europe/Berlin", address)
	inBubble(t, Options{}, checks, nil, func(r *rig) {
		r.pass(time.Second)
		equal(t, "readiness", r.isReady(), true)
		r.pass(60 * time.Hour)
		if err := r.reload(checks); err != nil {
			t.Fatal(err)
		}
		r.pass(24 * time.Hour)
		var starts []time.Duration
		for _, at := range r.startsOf(address) {
			starts = append(starts, at.Truncate(time.Second))
		}
		equal(t, "the runs", fmt.Sprint(starts), "[50h0m0s 74h0m0s]")
		equal(t, "the passes", r.state("tcp", address).Passed, 2)
		equal(t, "the accuracy", r.Stats().Accuracy, 100)
	})
}

func TestSingleRoundRunsAScheduledCheckAtOnce(t *testing.T) {
	inBubble(t, Options{Once: true}, checkOf("module: tcp, schedule: '0 3 * * *'", "127.0.0.1:1"), nil, func(r *rig) {
		<-r.Ready()
		equal(t, "the passes", r.state("tcp", "127.0.0.1:1").Passed, 1)
	})
}

func TestRunNowNeitherOverlapsNorMovesTheSchedule(t *testing.T) {
	const address = "127.0.0.1:1"
	inBubble(t, Options{}, checkOf("module: patient, schedule: '0 * * * *', time_zone: UTC", address), map[string]string{address: "h"}, func(r *rig) {
		for _, wait := range []time.Duration{time.Minute, 10 * time.Second, 58*time.Minute + 40*time.Second} {
			r.pass(wait)
			if err := r.RunNow(r.t.Context(), "patient", address); err != nil {
				t.Fatal(err)
			}
		}
		r.pass(62 * time.Minute)
		starts := r.startsOf(address)
		equal(t, "the number of runs", len(starts), 3) // The last by hand served for the first hour's too.
		equal(t, "the last run", starts[len(starts)-1].Truncate(time.Second), 2*time.Hour)
		equal(t, "the most in flight", r.peak, 1)
		equal(t, "the evictions", r.Stats().Evictions, 0)
		equal(t, "an unknown target's error", errors.Is(r.RunNow(r.t.Context(), "patient", "x:1"), ErrNoTarget), true)
	})
}

func TestConditionsFollowFallAndChangeWithoutLosingHistory(t *testing.T) {
	const address = "127.0.0.1:1"
	inBubble(t, Options{}, checkOf("module: tcp, every: 1s, fall: 3", address), nil, func(r *rig) {
		r.pass(5 * time.Second)
		if err := r.reload(checkOf("module: tcp, every: 1s, fall: 3, fail_if: [{metric: probe_duration_seconds, below: 1}]", address)); err != nil {
			t.Fatal(err)
		}
		r.pass(2 * time.Second)
		equal(t, "the health after two runs", r.state("tcp", address).Health, health.Up)
		r.pass(time.Second)
		s := r.state("tcp", address)
		equal(t, "the state", fmt.Sprint(s.Health, s.Passed, s.Failed, s.Last.Success(), s.Last.Verdict()), "down 5 3 true condition")
		equal(t, "why", s.Last.Why(), "probe_duration_seconds is 0, below 1")
	})
}

func TestEvictedRunOfAScheduleIsTriedAgainSoon(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, schedule: '0 3 * * *', time_zone: UTC", a), map[string]string{a: "sp"}, func(r *rig) {
		r.pass(3*time.Hour + time.Minute)
		equal(r.t, "the health", r.state("tcp", a).Health, health.Up)
		r.pass(24 * time.Hour)
		equal(r.t, "the runs", len(r.startsOf(a)), 3)
	})
}
