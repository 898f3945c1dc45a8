package sim

import (
	"context"
	"time"
)

// jobs are the child processes that share a sweep's seeds with its leader.
type jobs struct {
	children []*child
	ended    chan *child
	running  int
	cancel   context.CancelFunc
}

// startJobs starts all of count jobs but the first, which is the leader's own.
func (s *sweep) startJobs(count uint64) *jobs {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	j := &jobs{ended: make(chan *child, count), cancel: cancel}
	for job := uint64(1); job < count; job++ {
		seeds := s.seeds.share(job, count)
		c, err := s.startChild(ctx, s.replayOf(seeds.First), task{seeds: seeds, verify: s.verify})
		if err != nil {
			j.stop()
			s.t.Fatalf("sim: $%s: %v", jobsVariable, err)
		}
		j.children = append(j.children, c)
		j.running++
		go func() {
			c.wait()
			j.ended <- c
		}()
	}
	return j
}

// stop ends the jobs, if there are any.
func (j *jobs) stop() {
	if j == nil {
		return
	}
	for j.cancel(); j.running > 0; j.running-- {
		<-j.ended
	}
	for _, c := range j.children {
		c.remove()
	}
}

func (j *jobs) passed() (seeds uint64) {
	if j == nil {
		return 0
	}
	for _, c := range j.children {
		seeds += c.outcome().Passed
	}
	return seeds
}

// takeEndedJobs judges the jobs that have ended, and may wait for all the others.
func (s *sweep) takeEndedJobs(wait bool) {
	s.t.Helper()
	for j := s.jobs; j != nil && j.running > 0 && (wait || len(j.ended) > 0); {
		select {
		case c := <-j.ended:
			j.running--
			s.judgeJob(c)
		case <-time.After(progressEvery):
			s.showProgress()
		}
	}
}

// judgeJob runs the seed that failed in a job, if any, for the usual report.
func (s *sweep) judgeJob(c *child) {
	s.t.Helper()
	o := c.outcome()
	if o.Passed == c.seeds.Count {
		s.skipped += o.Skipped
		return
	}
	output := c.output()
	s.jobs.stop()
	if !o.Started {
		s.t.Fatalf("sim: a process of $%s ended before its first seed:\n%s", jobsVariable, output)
	}
	seed := c.seeds.at(o.Passed)
	s.runSeed(seed, s.investigate)
	s.t.Fatalf("sim: seed %d does not replay: it passes here, and failed in a process of $%s, which said:\n%s", seed, jobsVariable, output)
}
