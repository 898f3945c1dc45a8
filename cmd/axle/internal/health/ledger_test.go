package health

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/cmd/axle/internal/condition"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/health/healthtest"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

var (
	passed  = probe.Result{}
	refused = healthtest.Failed(probe.Refused, "connection refused")
)

// A life is one target through the restarts of a poller, on virtual time that begins at midnight.
type life struct {
	*Record
	t        *testing.T
	settings *config.Check
	ledger   *Ledger
	stored   map[string]string
}

func live(t *testing.T, keys string, test func(*life)) {
	synctest.Test(t, func(t *testing.T) {
		l := &life{t: t, settings: healthtest.Check(t, keys), stored: map[string]string{}}
		l.start(Saved{}, false)
		test(l)
	})
}

func (l *life) start(saved Saved, takenOver bool) {
	l.ledger = NewLedger(time.Now())
	l.ledger.Restore(saved)
	l.Record = l.ledger.Check(l.settings, time.Now()).Open("t", "", takenOver)
	l.ledger.Settle()
	l.ledger.Sweep(time.Now())
}

// stop returns what a store would hold, after a pause.
func (l *life) stop(pause time.Duration) Saved {
	saved := Saved{Heartbeat: l.ledger.Heartbeat(time.Now()), Records: map[string]map[string]string{"c": {}}}
	for r := range l.ledger.Unsaved() {
		l.stored[r.ID] = string(r.Value)
	}
	for id, value := range l.stored {
		saved.Records["c"][id] = value
	}
	time.Sleep(pause)
	return saved
}

func (l *life) restart(pause time.Duration) { l.start(l.stop(pause), false) }

func (l *life) pass(d time.Duration) {
	for range d / time.Second {
		time.Sleep(time.Second)
		l.ledger.Sweep(time.Now())
	}
}

func (l *life) run(results ...probe.Result) {
	for _, result := range results {
		l.Add(result, time.Now(), new(condition.Judge))
	}
}

// is takes the health, the cause of blindness and the faults, as far as there are any.
func (l *life) is(want string) {
	l.t.Helper()
	s := l.State()
	got := []string{s.Health.String(), string(s.Blind)}
	for _, f := range s.Faults() {
		got = append(got, f.Name)
	}
	equal(l.t, "the state at "+time.Now().UTC().Format("Jan 2 15:04:05"), strings.Join(strings.Fields(strings.Join(got, " ")), " "), want)
}

func (l *life) samples() string {
	var names []string
	state := l.State()
	for _, s := range state.AppendSamples(nil) {
		if s.Desc.Name != "probe_duration_seconds" {
			names = append(names, fmt.Sprint(s.Desc.Name, "=", s.Value))
		}
	}
	return strings.Join(names, " ")
}

func TestGoodNewsExpires(t *testing.T) {
	for keys, limit := range map[string]time.Duration{"every: 15s": 46 * time.Second, "every: 1s": 10 * time.Second} {
		live(t, keys, func(l *life) {
			l.run(passed, healthtest.LackedSecret())
			l.pass(limit - time.Second)
			l.is("up")
			equal(l.t, "the samples", l.samples(), "probe_success=1")
			l.pass(time.Second)
			l.is("unknown secret")
			equal(l.t, "the samples", l.samples(), "")
			l.run(passed)
			l.is("up")
			equal(l.t, "the changes", l.State().Changes, 0)
		})
	}
}

func TestBlindTargetThatWasDownStaysDown(t *testing.T) {
	live(t, "every: 15s", func(l *life) {
		l.run(refused)
		l.pass(time.Minute)
		l.is("down no_run")
		l.restart(time.Hour)
		l.is("down no_run")
	})
}

func TestRefusedTargetIsBlindAtOnce(t *testing.T) {
	for _, keys := range []string{"every: 1h", "schedule: '0 3 * * *', time_zone: UTC"} {
		live(t, keys, func(l *life) {
			l.run(probe.Result{Reason: probe.NotAllowed})
			l.is("unknown not_allowed")
			equal(l.t, "that it awaits a run, for when it is allowed", l.AwaitsRun(), true)
		})
	}
}

func TestScheduledTargetIsBlindAMinuteAfterItsTime(t *testing.T) {
	live(t, "schedule: '10 0 * * *', time_zone: UTC", func(l *life) {
		l.run(passed)
		l.pass(11 * time.Minute)
		l.is("up")
		l.pass(time.Second)
		l.is("unknown no_run")
	})
}

func TestSilenceAddsUpAcrossRestartsAndLeavesOutThePauses(t *testing.T) {
	live(t, "every: 15s", func(l *life) {
		l.run(passed)
		for range 9 {
			l.pass(5 * time.Second)
			l.restart(20 * time.Second)
		}
		l.is("up")
		l.pass(time.Second)
		l.is("unknown no_run")
	})
}

func TestRestartKeepsHealthAndItsTrueTime(t *testing.T) {
	for _, c := range []struct {
		keys   string
		result probe.Result
		pause  time.Duration
		want   string
	}{
		{"every: 15s", refused, 20 * 24 * time.Hour, "down"},
		{"every: 15s", passed, 45 * time.Second, "up"},
		{"every: 15s", passed, 47 * time.Second, "unknown"},
		{"schedule: '0 3 * * *', time_zone: UTC", refused, 4 * time.Hour, "down"},
		{"schedule: '0 3 * * *', time_zone: UTC", passed, 2 * time.Hour, "up"},
		{"schedule: '0 3 * * *', time_zone: UTC", passed, 4 * time.Hour, "unknown"},
	} {
		live(t, c.keys, func(l *life) {
			since := time.Now()
			l.run(c.result)
			l.pass(time.Second)
			l.restart(c.pause)
			l.pass(time.Second)
			l.is(c.want)
			if s := l.State(); c.want != "unknown" && !s.Since.Equal(since) || c.want == "down" && s.Why != "connection refused" {
				l.t.Errorf("%s: %+v", c.keys, s)
			}
			if l.settings.Calendar != nil {
				equal(l.t, "that a missed time is made up for", l.AwaitsRun(), c.pause > 3*time.Hour)
			}
		})
	}
}

func TestShorterPeriodMakesNobodyBlind(t *testing.T) {
	live(t, "every: 1h", func(l *life) {
		l.run(passed)
		l.pass(10 * time.Minute)
		l.ledger.Check(healthtest.Check(l.t, "every: 5s"), time.Now())
		l.pass(15 * time.Second)
		l.is("up")
		l.pass(time.Second)
		l.is("unknown no_run")
	})
}

func TestOnlyAReadingClearsAFault(t *testing.T) {
	live(t, "every: 1h, fail_if: [{sensor_fault: true}]", func(l *life) {
		since := time.Now()
		l.run(healthtest.Fans("hx", 0))
		for _, result := range []probe.Result{refused, healthtest.Fans("h-", 1), healthtest.Fans("--", 0), healthtest.Fans("h-", 0)} {
			l.pass(time.Second)
			l.run(result)
			l.is("down Fan 2")
			l.restart(time.Second)
			l.is("down Fan 2")
			equal(l.t, "that the fault is in the samples", strings.Contains(l.samples(), "sensor_healthy=0"), true)
		}
		state := l.State()
		equal(l.t, "the fault's start", state.Faults()[0].Since.UTC(), since.UTC())
		l.run(healthtest.Fans("hh", 0))
		l.is("up")
	})
}

func TestPartThatIsGoneIsForgottenAfterADay(t *testing.T) {
	live(t, "every: 24h", func(l *life) {
		l.run(healthtest.Fans("hx", 0), healthtest.Fans("h-", 1))
		time.Sleep(2 * ForgetAfter)
		l.run(healthtest.Fans("h-", 0)) // the first poll that would have found it
		time.Sleep(ForgetAfter - time.Second)
		l.run(healthtest.Fans("h-", 0))
		l.is("up Fan 2")
		time.Sleep(time.Second)
		l.run(healthtest.Fans("h-", 0))
		l.is("up")
	})
}

func TestForgetEndsOnlyAFaultThatWasNotRead(t *testing.T) {
	live(t, "every: 1h", func(l *life) {
		l.run(healthtest.Fans("xx", 0), healthtest.Fans("x-", 0))
		equal(l.t, "that the fan that was read is forgotten", l.Forget("1U", "Fan 1", time.Now()), false)
		equal(l.t, "that the other is", l.Forget("1U", "Fan 2", time.Now()), true)
		l.restart(time.Second)
		l.is("up Fan 1")
	})
}

func TestTargetFromAnotherMemberIsUnknownAndKeepsItsPast(t *testing.T) {
	live(t, "schedule: '0 3 * * *', time_zone: UTC, fail_if: [{sensor_fault: true}]", func(l *life) {
		for range FlapChanges {
			l.run(healthtest.Fans("x", 0))
			l.pass(10 * time.Second)
			l.start(l.stop(10*time.Second), true)
			l.is("unknown")
			equal(l.t, "that it awaits a run", l.AwaitsRun(), true)
		}
		line := l.Periods(time.Now()).Timeline(time.Now().Add(-100*time.Second), time.Now())
		equal(l.t, "the time down", line.Total(WasDown), 50*time.Second)
		equal(l.t, "that it flaps", l.Flapping(time.Now()), false)
	})
}

func TestAvailabilityLeavesOutWhatNobodyWatched(t *testing.T) {
	live(t, "every: 1m", func(l *life) {
		start := time.Now()
		l.run(passed)
		l.pass(90 * time.Second)
		l.run(refused)
		l.pass(20 * time.Second)
		l.restart(time.Hour)
		l.pass(10 * time.Second)
		line := l.Periods(time.Now()).Timeline(start, time.Now())
		ratio, _ := line.Availability()
		equal(l.t, "the availability", ratio, 0.75)
		equal(l.t, "the time that nobody watched", line.Total(Unwatched), time.Hour)
	})
}

func TestFlappingCountsChangesAndThePastIsBounded(t *testing.T) {
	live(t, "every: 1h", func(l *life) {
		for i := range 300 {
			l.run([]probe.Result{passed, refused}[i%2])
			equal(l.t, fmt.Sprint("that it flaps after change ", i), l.Flapping(time.Now()), i >= FlapChanges)
			l.pass(time.Second)
		}
		equal(l.t, "the periods", len(l.Periods(time.Now())), maxPeriods+1)
		equal(l.t, "that it flaps later", l.Flapping(time.Now().Add(FlapWindow)), false)
		equal(l.t, "the periods a month later", len(l.Periods(time.Now().Add(Retention))), 1)
	})
}

func FuzzStoredForm(f *testing.F) {
	r := NewLedger(time.Now()).Unlisted("t")
	for _, result := range []probe.Result{passed, healthtest.Fans("xh", 1), refused} {
		r.Add(result, time.Now(), nil)
		f.Add(string(r.encode(nil, stamp{})))
	}
	f.Fuzz(func(t *testing.T, stored string) {
		first, second := r.check.ledger.Unlisted("t"), r.check.ledger.Unlisted("t")
		first.decode(stored)
		first.Periods(time.Now())
		text := string(first.encode(nil, stamp{}))
		second.decode(text)
		equal(t, "the health", second.State().Health, first.State().Health)
	})
}

func TestRunThatWasJustDueIsOwedBeforeAnySweep(t *testing.T) {
	const nightly = "schedule: '1 0 * * *', time_zone: UTC"
	for name, interrupt := range map[string]func(*life){
		"nothing":   func(*life) {},
		"a restart": func(l *life) { l.restart(time.Second) },
		"a removal from the list": func(l *life) {
			l.Close(time.Now())
			l.pass(time.Second)
			l.Record = l.check.Open("t", "", false)
		},
		"a reload with another schedule": func(l *life) {
			l.pass(time.Second)
			l.ledger.Check(healthtest.Check(l.t, "schedule: '1 0 * * 0-6', time_zone: UTC"), time.Now())
		},
	} {
		live(t, nightly, func(l *life) {
			l.run(passed)
			l.pass(59 * time.Second)
			equal(l.t, "that a run is owed before its time", l.AwaitsRun(), false)
			time.Sleep(1500 * time.Millisecond)
			interrupt(l)
			equal(l.t, "that a run is owed after "+name, l.AwaitsRun(), true)
			l.run(passed)
			equal(l.t, "that another is", l.AwaitsRun(), false)
		})
	}
}

func TestStoreThatOpensLateKeepsTheFaultsThatNoPollHasRead(t *testing.T) {
	for _, c := range []struct {
		meanwhile probe.Result
		want      string
	}{
		{refused, "down Fan 1 Fan 2"},
		{healthtest.Fans("h-", 1), "up Fan 2"},
		{healthtest.Fans("hxx", 0), "up Fan 2 Fan 3"},
		{healthtest.Fans("hh", 0), "up"},
	} {
		live(t, "every: 1h", func(l *life) {
			since := time.Now()
			l.run(healthtest.Fans("xx", 0))
			saved := l.stop(time.Second)
			l.ledger = NewLedger(time.Now())
			l.Record = l.ledger.Check(l.settings, time.Now()).Open("t", "", false)
			l.run(c.meanwhile)
			l.ledger.Restore(saved)
			l.is(c.want)
			if state := l.State(); state.Faulty() {
				equal(l.t, "the fault's start", state.Faults()[0].Since.UTC(), since.UTC())
			}
		})
	}
}

func TestConditionOnHealthSeesTheFaultsThatStand(t *testing.T) {
	live(t, "every: 1h, fail_if: [{metric: sensor_healthy, below: 1}]", func(l *life) {
		l.run(healthtest.Fans("hx", 0), healthtest.Fans("h-", 1))
		l.is("down Fan 2")
		l.run(healthtest.Fans("hh", 0))
		l.is("up")
	})
}

func TestRecentRunsKeepTheirTimeLengthAndVerdict(t *testing.T) {
	live(t, "every: 1h", func(l *life) {
		var want []Run
		for i := range 2*HistoryLength + 5 {
			time.Sleep(time.Duration(i*i) * time.Hour)
			result := probe.Result{Duration: time.Millisecond << (i % 20)}
			if i%7 == 6 {
				result.Reason, result.Step = probe.Timeout, uint16(i)
			}
			l.run(result)
			want = append(want, Run{uint64(i + 1), time.Now().Round(0), result.Duration, result.Reason, result.Step})
		}
		want = want[len(want)-HistoryLength:]
		for i, got := range l.History() {
			w := want[i]
			if got.Number != w.Number || !got.At.Equal(w.At) || (got.Duration-w.Duration).Abs() > w.Duration/100 || got.Reason != w.Reason || got.Step != w.Step {
				l.t.Errorf("got %+v, want %+v", got, w)
			}
		}
	})
}
