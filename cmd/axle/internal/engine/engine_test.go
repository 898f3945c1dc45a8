package engine

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

const a, b, c = "127.0.0.1:1", "127.0.0.2:1", "127.0.0.3:1"

func TestHealthFollowsFallAndRise(t *testing.T) {
	// A letter for each run, and the health after it.
	for _, tc := range []struct{ settings, script, want string }{
		{"fall: 1", "pfpf", "udud"},
		{"fall: 3, rise: 2", "pffpfffpfpp", "uuuuuuddddu"},
		{"fall: 3, rise: 2", "fpp", "ddu"},
		{"fall: 2", "lplflfl", "?uuuudd"},
	} {
		inBubble(t, Options{}, checkOf("module: tcp, every: 1s, "+tc.settings, a), map[string]string{a: tc.script}, func(r *rig) {
			got := ""
			for range tc.script {
				r.pass(time.Second)
				got += string("?ud"[r.state("tcp", a).Health])
			}
			equal(r.t, "health after "+tc.script+" with "+tc.settings, got, tc.want)
		})
	}
}

func TestEachChangeIsReportedOnceAndDated(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, every: 1s", a), map[string]string{a: "ppffp"}, func(r *rig) {
		r.pass(10 * time.Second)
		r.locked(func() {
			equal(r.t, "changes", strings.Join(r.changes, ", "), a+" unknown>up, "+a+" up>down, "+a+" down>up")
		})
		state := r.state("tcp", a)
		equal(r.t, "since", state.Since.Sub(r.began), r.startsOf(a)[4])
		equal(r.t, "the last failure", state.LastFailure.At.Sub(r.began), r.startsOf(a)[3])
	})
}

func TestBlockedListenerHoldsUpNoCheck(t *testing.T) {
	var engine atomic.Pointer[Engine]
	o := Options{OnChange: func(health.Change) { <-engine.Load().Done() }}
	const runs = reportBacklog + 100
	inBubble(t, o, checkOf("module: tcp, every: 1s", a), map[string]string{a: strings.Repeat("pf", runs)}, func(r *rig) {
		engine.Store(r.Engine)
		r.pass(runs * time.Second)
		equal(r.t, "runs", len(r.startsOf(a)), runs)
		equal(r.t, "dropped reports", r.reports.dropped.Load(), 99)
	})
}

func TestShortageKeepsTheLastResult(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, every: 1s", a), map[string]string{a: "pllp"}, func(r *rig) {
		r.pass(3 * time.Second)
		s := r.state("tcp", a)
		if !s.Last.Success() || s.Shortage == nil || s.Failed != 0 || s.Skipped != 2 || r.Stats().Skipped != 2 {
			r.t.Errorf("after two shortages: %+v", s)
		}
		equal(r.t, "accuracy while skipping", r.Stats().Accuracy, 0)
		r.pass(time.Second)
		equal(r.t, "the shortage after a good run", r.state("tcp", a).Shortage, nil)
		equal(r.t, "accuracy after a good run", r.Stats().Accuracy, 100)
	})
}

func TestSkippedTargetCountsAgainstAccuracyUntilItIsRemoved(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, every: 1s", a, b), map[string]string{a: "l"}, func(r *rig) {
		r.pass(3 * time.Second)
		equal(r.t, "accuracy", r.Stats().Accuracy, 50)
		equal(r.t, "the reload", r.reload(checkOf("module: tcp, every: 1s", b)), nil)
		equal(r.t, "accuracy without it", r.Stats().Accuracy, 100)
	})
}

func TestHistoryKeepsTheLatestRunsInOrder(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, every: 1s", a), map[string]string{a: strings.Repeat("p", 44) + "f"}, func(r *rig) {
		r.pass(45 * time.Second)
		runs := r.Table().Find("tcp", a).History()
		equal(r.t, "the length", len(runs), health.HistoryLength)
		for i, run := range runs {
			equal(r.t, "a run's time", run.At.Unix(), runs[0].At.Unix()+int64(i))
			equal(r.t, "a run's failure", run.Reason == probe.Refused, i == health.HistoryLength-1)
		}
	})
}

func TestLongPeriodStartsWithinTenSecondsAndThenSpreads(t *testing.T) {
	targets := addresses(400)
	inBubble(t, Options{Loops: loopCount{n: 2}}, checkOf("module: tcp, every: 10m", targets...), nil, func(r *rig) {
		r.pass(5 * time.Second)
		equal(r.t, "readiness after 5s", r.isReady(), false)
		r.pass(5*time.Second + 2*time.Millisecond)
		equal(r.t, "readiness after 10s", r.isReady(), true)
		equal(r.t, "answers", r.Answered(), len(targets))

		r.pass(30 * time.Minute)
		var perMinute [10]int
		for _, address := range targets {
			starts := r.startsOf(address)[1:]
			onGrid(r.t, starts, 10*time.Minute)
			perMinute[starts[0]/time.Minute%10]++
		}
		if slices.Min(perMinute[:]) < 15 || slices.Max(perMinute[:]) > 70 {
			r.t.Errorf("runs in each minute of the period: %v", perMinute)
		}
		if accuracy := r.Stats().Accuracy; accuracy < 99.99 {
			r.t.Errorf("accuracy is %v", accuracy)
		}
	})
}

func TestStuckRunIsEvictedAndAddedAgain(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, every: 2s", a, b), map[string]string{a: "psp"}, func(r *rig) {
		r.pass(4 * time.Second)
		r.pass(r.startsOf(a)[1] + 11900*time.Millisecond - 4*time.Second)
		equal(r.t, "evictions before the deadline and 10s", r.Stats().Evictions, 0)
		r.pass(10 * time.Second)
		equal(r.t, "evictions", r.Stats().Evictions, 1)
		s := r.state("tcp", a)
		if s.Health != health.Up || s.Failed != 0 || s.Skipped != 1 {
			r.t.Errorf("after the eviction: %+v", s)
		}
		equal(r.t, "open runners", r.runners(a), 1)
		equal(r.t, "probes in flight", r.Stats().InFlight, 0)
		onGrid(r.t, r.startsOf(b), 2*time.Second)
	})
}

func TestPanicCostsOnlyItsOwnRun(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp, every: 2s", a, b), map[string]string{a: "xp"}, func(r *rig) {
		r.pass(20 * time.Second)
		equal(r.t, "health after the panic", r.state("tcp", a).Health, health.Up)
		equal(r.t, "runs of the other target", r.state("tcp", b).Passed, 10)
	})
}

func TestReadinessDoesNotWaitForEver(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: patient, every: 1m", a, b), map[string]string{a: "s"}, func(r *rig) {
		r.pass(39 * time.Second)
		equal(r.t, "readiness while a run may still end", r.isReady(), false)
		r.pass(3 * time.Second)
		equal(r.t, "readiness", r.isReady(), true)
	})
}

func TestReadinessDoesNotWaitForARemovedTarget(t *testing.T) {
	inBubble(t, Options{Loops: loopCount{n: 3}}, checkOf("module: patient, every: 1s", a, b), map[string]string{a: "h"}, func(r *rig) {
		r.pass(2 * time.Second)
		equal(r.t, "readiness", r.isReady(), false)
		equal(r.t, "the reload", r.reload(checkOf("module: patient, every: 1s", b)), nil)
		equal(r.t, "readiness", r.isReady(), true)
	})
}

func TestHangingTargetsLeaveTheOthersOnTime(t *testing.T) {
	targets := addresses(100)
	inBubble(t, Options{}, checkOf("module: tcp, every: 10s", targets...), scriptAll(targets[:30], "h"), func(r *rig) {
		r.pass(2 * time.Minute)
		for _, address := range targets[30:] {
			onGrid(r.t, r.startsOf(address), 10*time.Second)
		}
		if s := r.Stats(); s.Accuracy < 99.9 || s.Missed > 0 || s.Evictions > 0 {
			r.t.Errorf("%+v", s)
		}
	})
}

func TestCapSkipsRunsWithoutBlamingTargets(t *testing.T) {
	healthy := addresses(5)
	checks := checkOf("module: patient, every: 1s", a, b) + checkOf("module: tcp, every: 1s", healthy...)
	inBubble(t, Options{InFlight: 2}, checks, map[string]string{a: "pphp", b: "pphp"}, func(r *rig) {
		r.pass(20 * time.Second)
		equal(r.t, "probes in flight", r.Stats().InFlight, 2)
		outcome, err := r.Ask(r.t.Context(), Request{Module: r.Table().Config.Modules["tcp"], Target: c, Timeout: time.Second})
		if err != nil || outcome.Reason != probe.Local {
			r.t.Errorf("Ask at the cap gave %+v, %v", outcome, err)
		}
		for _, address := range healthy { // Some 17s at the cap hold three waits of slotWait.
			if s := r.state("tcp", address); s.Health != health.Unknown || s.Blind != health.Shortage || s.Failed > 0 || s.Skipped != 3 {
				r.t.Errorf("at the cap: %+v", s)
			}
		}
		r.pass(20 * time.Second)
		for _, address := range healthy {
			equal(r.t, "the shortage afterwards", r.state("tcp", address).Shortage, nil)
			equal(r.t, "the health afterwards", r.state("tcp", address).Health, health.Up)
		}
		r.locked(func() { equal(r.t, "the most in flight", r.peak, 2) })
	})
}

func TestCrowdOfDueRunsStartsOverSeveralTurns(t *testing.T) {
	l, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	const crowd = 10 * burstLimit
	s := slots{loop: l, free: crowd, inUse: new(atomic.Int64)}
	var started []int
	for i := range crowd {
		if s.admit() {
			started = append(started, i)
		} else {
			s.await(time.Hour, func(bool) { started = append(started, i) })
		}
	}
	var eachTurn func()
	turns := 1
	eachTurn = func() {
		turns++
		if len(started) < crowd {
			l.Defer(eachTurn)
		}
	}
	l.Defer(eachTurn)
	equal(t, "the loop's error", l.RunUntilIdle(t.Context()), nil)
	equal(t, "turns", turns, crowd/burstLimit)
	equal(t, "all started in order", len(started) == crowd && slices.IsSorted(started), true)
}

func TestHungLaneHoldsBackNoOtherRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, err := axle.New(axle.Options{Backend: axle.Portable})
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		lane, err := axle.NewLane(l, axle.LaneOptions{})
		equal(t, "the lane's error", err, nil)
		const crowd = 10 * burstLimit
		s, started := slots{loop: l, free: crowd, inUse: new(atomic.Int64)}, 0
		hang := func(ctx context.Context) (bool, error) {
			<-ctx.Done()
			return false, nil
		}
		for range crowd {
			_, err := axle.OffloadIn(lane, hang, func(bool, error) {})
			equal(t, "the call's error", err, nil)
			if s.admit() {
				started++
			} else {
				s.await(time.Hour, func(bool) { started++ })
			}
		}
		l.After(time.Second, l.Stop)
		equal(t, "the loop's error", l.Run(t.Context()), nil)
		equal(t, "runs started", started, crowd)
	})
}

func TestSingleRoundRunsEveryTargetOnceHoweverFewTheSlots(t *testing.T) {
	targets := addresses(50)
	inBubble(t, Options{Once: true, InFlight: 4, Loops: loopCount{n: 2}}, checkOf("module: patient, every: 1s", targets...), scriptAll(targets, "h"), func(r *rig) {
		<-r.Ready()
		for _, address := range targets {
			equal(r.t, "failures of "+address, r.state("patient", address).Failed, 1)
		}
		r.pass(time.Hour)
		equal(r.t, "runs", len(r.startsOf(targets[0])), 1)
		r.locked(func() { equal(r.t, "the most in flight", r.peak, 4) })
	})
}

func TestCapLeavesDescriptorsOver(t *testing.T) {
	for descriptors, want := range map[uint64]int{16: 2, 64: 32, 1024: 896, 20000: 17500, 1 << 63: maxInFlight} {
		equal(t, "the cap", inFlightLimit(descriptors), want)
	}
}

func TestAskedTargetsAreBoundedAndKeepTheRecent(t *testing.T) {
	inBubble(t, Options{}, checkOf("module: tcp", a), nil, func(r *rig) {
		request := Request{Module: r.Table().Config.Modules["tcp"]}
		kept := r.asked.touch(request, b, r.ledger)
		for _, address := range addresses(3 * AskedLimit) {
			r.asked.touch(request, address, r.ledger)
			equal(r.t, "the record of a target in use", r.asked.touch(request, b, r.ledger), kept)
		}
		equal(r.t, "records", len(r.Asked()), AskedLimit)
		equal(r.t, "keys", len(r.asked.places), AskedLimit)
	})
}
