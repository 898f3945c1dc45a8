package sim

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

const progressEvery = 10 * time.Second

// sweep is one call of Test. The process that the user started leads it, and may
// start children of the same test binary, which follow their assignments.
type sweep struct {
	settings
	t          *testing.T
	call       int // which of its test's calls of Test it is
	options    Options
	fn         func(*testing.T, *World)
	watchdog   *watchdog
	exitNotice exitNotice
	coverage   coverage

	passed       uint64 // seeds, in this process
	skipped      uint64 // seeds that called t.Skip, here and in the jobs that have ended
	hadProcesses bool
	lacked       []string // by programs, in the seeds that passed in this process
	jobs         *jobs    // nil unless other processes share the seeds
	began, shown time.Time
}

func (s *sweep) close() {
	s.jobs.stop()
	s.watchdog.stop()
	s.exitNotice.close()
	if s.hadProcesses && !Exact() {
		emptyPools()
	}
}

func (s *sweep) replayOf(seed uint64) replay { return replay{s.t.Name(), seed, s.without, s.only} }

// runSeed returns only if the seed passes. Otherwise it calls failed, and ends the test.
func (s *sweep) runSeed(seed uint64, failed func(*run)) *run {
	s.t.Helper()
	r := &run{options: s.options, replay: s.replayOf(seed), watchdog: s.watchdog, exitNotice: &s.exitNotice, began: time.Now()}
	r.coverage, r.stopper = s.coverage, newStopper(s.t, s.stopAt)
	defer r.stopper.close(s.t)
	if s.verify {
		r.events = newEventLog(s.t)
		defer r.events.remove()
	} else if assigned != nil && assigned.Events != "" {
		r.events = openEventLog(s.t, assigned.Events)
	}
	defer func() { s.hadProcesses = s.hadProcesses || r.world != nil && r.world.hasProcesses }()
	r.inBubble(s.t, s.fn, failed)
	s.exitNotice.set("")
	if s.verify {
		s.verifyPassed(r)
	}
	s.passed++
	s.noteLacks(r)
	if r.skipped {
		s.skipped++
	}
	return r
}

// noteLacks says what a seed that passed has left untried, since a program may fall back in silence.
func (s *sweep) noteLacks(r *run) {
	s.t.Helper()
	for _, line := range r.world.programs.lacked {
		if len(s.lacked) < mostLacks && !slices.Contains(s.lacked, line) {
			s.lacked = append(s.lacked, line)
			s.t.Logf("sim: the simulator lacks what a program asked for: %s", line)
		}
	}
}

// lead runs the sweep that the user asked for.
func (s *sweep) lead() {
	s.t.Helper()
	s.began, s.shown = time.Now(), time.Now()
	own := s.seeds
	if count := min(uint64(s.settings.jobs), own.Count); count > 1 {
		s.jobs, own = s.startJobs(count), own.share(0, count)
	}
	for i := range own.Count {
		s.noteMissingFaults(s.runSeed(own.at(i), s.investigate))
		s.showProgress()
		s.takeEndedJobs(false)
	}
	s.takeEndedJobs(true)
	s.reportCoverage()
	if s.skipped == s.seeds.Count {
		s.t.Cleanup(func() { s.t.Skip("sim: every seed called t.Skip") }) // The test may have more to do first.
		return
	}
	if s.isReplay && s.hadProcesses && !Exact() {
		s.t.Cleanup(s.skipInexactReplay) // The test may have more to do first.
		return
	}
	s.t.Log(s.summary())
}

// summary says what a sweep that passed has tried, which the environment may have changed.
func (s *sweep) summary() string {
	text := fmt.Sprintf("sim: seed %d passed", s.seeds.First)
	if s.seeds.Count > 1 {
		text = fmt.Sprintf("sim: seeds %d to %d passed", s.seeds.First, s.seeds.at(s.seeds.Count-1))
	}
	if s.verify {
		text += " and replayed"
	}
	if s.skipped > 0 {
		text += fmt.Sprintf(", apart from %d that called t.Skip", s.skipped)
	}
	if s.only.faults != nil {
		text += fmt.Sprintf(", with %s=%v", faultsVariable, s.only)
	}
	if s.without != (omissions{}) {
		text += fmt.Sprintf(", with %s=%v", withoutVariable, s.without)
	}
	return text
}

// noteMissingFaults keeps a replay that lacked its faults from being taken for proof of a fix.
func (s *sweep) noteMissingFaults(r *run) {
	s.t.Helper()
	if !s.isReplay {
		return
	}
	injected := r.world.chaos.numbers()
	for _, n := range s.only.faults {
		if !slices.Contains(injected, n) {
			s.t.Logf("sim: fault %d of $%s was not injected: Chaos has no such fault, or the run ended before it", n, faultsVariable)
		}
	}
}

func (s *sweep) skipInexactReplay() {
	if s.t.Failed() {
		return
	}
	// Without -v, go test shows neither a skip nor its reason.
	fmt.Fprintf(os.Stderr, "sim: %s calls World.Go, so only %s replays seed %d. This run proves nothing, and the test is skipped.\n",
		s.t.Name(), simtestCommand, s.seeds.First)
	s.t.SkipNow()
}

// investigate follows the report of a failure.
func (s *sweep) investigate(r *run) {
	s.jobs.stop()
	if (r.world.replays() || s.verify) && s.verifyFailed(r) {
		s.shrink(r)
	}
}

func (s *sweep) showProgress() {
	if time.Since(s.shown) < progressEvery {
		return
	}
	s.shown = time.Now()
	passed, spent := s.passed+s.jobs.passed(), time.Since(s.began)
	if passed < s.seeds.Count {
		left := spent.Seconds() / float64(passed) * float64(s.seeds.Count-passed)
		fmt.Fprintf(os.Stderr, "sim: %s: %d of %d seeds have passed in %v; about %v to go\n",
			s.t.Name(), passed, s.seeds.Count, spent.Round(time.Second), time.Duration(min(left, 1e9))*time.Second)
	}
}

// follow runs the seeds that the parent process asked for, and then ends the test.
func (s *sweep) follow(a *assignment) {
	s.t.Helper()
	if a.Test != s.t.Name() || a.Call != s.call { // An earlier call runs as it does under the printed command.
		s.verify = false
		s.runSeed(s.seeds.First, func(*run) {})
		return
	}
	var last *run
	for i := range a.Seeds.Count {
		a.tell(s.t, outcome{Passed: i, Started: true})
		last = s.runSeed(a.Seeds.at(i), func(r *run) { a.tell(s.t, r.outcome(i)) })
	}
	s.handOverCoverage(a)
	final := last.outcome(a.Seeds.Count)
	final.Skipped = s.skipped
	a.tell(s.t, final)
	s.t.SkipNow()
}

// limited returns a context that ends after limit, or halfway to the test's deadline.
func (s *sweep) limited(limit time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := s.t.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	return context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("it had taken %v", limit.Round(time.Second)))
}
