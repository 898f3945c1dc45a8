package fsm_test

import (
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
)

func (f *fixture) timer() *fsm.Timer {
	timer := must(fsm.NewTimer(f.root, "timer"))
	for _, s := range []fsm.Signal[nothing]{fsm.Timeout, fsm.Stopped} {
		must(s.Watch(timer.Object, func(e fsm.Event[nothing]) { f.note(e.Name, f.elapsed()) }))
	}
	return timer
}

func TestTimerFollowsTheCallsOfEachTurn(t *testing.T) {
	for script, want := range map[string]string{ // A bar stands between two turns.
		"set":                            "Timeout 1s",
		"long set":                       "Timeout 1s",
		"periodic set":                   "Timeout 1s",
		"set zero":                       "Stopped 0s",
		"set periodic-negative":          "Stopped 0s",
		"clear":                          "",
		"stop":                           "",
		"set clear clear":                "Stopped 0s",
		"set stop clear":                 "Stopped 0s",
		"periodic clear stop":            "Stopped 0s",
		"long clear set":                 "Timeout 1s",
		"long clear set clear":           "Stopped 0s",
		"long clear | set":               "Stopped 0s,Timeout 1s",
		"long stop set":                  "Stopped 0s",
		"long clear stop set":            "Stopped 0s",
		"stop set":                       "",
		"long stop start":                "Stopped 0s",
		"long stop start set":            "Timeout 1s",
		"long stop | set":                "Stopped 0s,Timeout 1s",
		"long stop | set stop":           "Stopped 0s,Stopped 0s",
		"long stop | zero start set":     "Stopped 0s,Timeout 1s",
		"long stop start stop | | clear": "Stopped 0s",
		"set destroy clear":              "",
		"set clear destroy":              "",
	} {
		t.Run(script, func(t *testing.T) {
			virtual(t, func(f *fixture) {
				timer := f.timer()
				calls := map[string]func(){
					"set":               func() { timer.Set(time.Second) },
					"long":              func() { timer.Set(time.Hour) },
					"zero":              func() { timer.Set(0) },
					"periodic":          func() { timer.SetPeriodic(time.Minute) },
					"periodic-negative": func() { timer.SetPeriodic(-1) },
					"clear":             timer.Clear,
					"start":             func() { f.ok(timer.Start()) },
					"stop":              func() { f.ok(timer.Stop()) },
					"destroy":           func() { f.ok(timer.Destroy()) },
					"|":                 f.run,
				}
				for call := range strings.FieldsSeq(script) {
					before := len(f.notes)
					calls[call]()
					if call != "|" && len(f.notes) > before {
						f.Errorf("%s published from inside itself", call)
					}
				}
				f.run()
				if strings.Join(f.notes, ",") != want {
					f.Errorf("got %q, want %q", f.notes, want)
				}
			})
		})
	}
}

func TestPeriodicTimerFiresUntilClearedInsideItsEvent(t *testing.T) {
	virtual(t, func(f *fixture) {
		timer := f.timer()
		must(fsm.Timeout.Watch(timer.Object, func(fsm.Event[nothing]) {
			time.Sleep(100 * time.Millisecond)
			if len(f.notes) == 3 {
				timer.Clear()
			}
		}))
		timer.SetPeriodic(time.Second)
		f.run()
		f.wantNotes("Timeout 1s", "Timeout 2s", "Timeout 3s", "Stopped 3.1s")
	})
}

func TestFiredTimerIsNotArmedAndMayBeSetInsideItsEvent(t *testing.T) {
	virtual(t, func(f *fixture) {
		timer := f.timer()
		must(fsm.Timeout.Watch(timer.Object, func(fsm.Event[nothing]) {
			timer.Clear()
			if len(f.notes) == 1 {
				timer.Set(time.Second)
			}
		}))
		timer.Set(time.Second)
		f.run()
		f.wantNotes("Timeout 1s", "Timeout 2s")
	})
}

func TestTimerRunsFromItsCreationAndTellsItsParent(t *testing.T) {
	f := newFixture(t, axle.Auto)
	timer := must(fsm.NewTimer(f.puppet(f.root, "parent").Object, "timer"))
	f.wantErr(timer.Start(), nil, "already started")
	start := time.Now()
	timer.Set(time.Millisecond)
	f.run()
	if time.Since(start) < time.Millisecond {
		t.Error("it fired early")
	}
	timer.Set(time.Hour)
	f.ok(timer.Stop())
	f.loop.After(time.Millisecond, func() { f.note("the loop goes on") })
	f.run()
	f.wantNotes("parent timeout Timeout {} from timer", "the loop goes on")
}

func TestSettingADestroyedTimerIsLogged(t *testing.T) {
	virtual(t, func(f *fixture) {
		timer := f.timer()
		f.ok(f.root.Destroy())
		timer.Set(time.Second)
		f.wantLog("root/timer", "destroyed")
		_, err := fsm.NewTimer(f.root, "late")
		f.wantErr(err, fsm.ErrDestroyed)
	})
}

func TestTimerDestroyedByItsChangeOfStateLeavesNothingArmed(t *testing.T) {
	virtual(t, func(f *fixture) {
		timer := f.timer()
		timer.Set(time.Hour)
		must(fsm.StateChanged.Watch(timer.Object, func(fsm.Event[fsm.Change]) { f.ok(timer.Destroy()) }))
		f.ok(timer.Stop())
		f.run()
		f.note(f.elapsed())
		f.wantNotes("0s")
	})
}
