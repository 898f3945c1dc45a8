package probe

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/axle/axle"
)

const (
	// watchPeriod is how often a loop with probes in flight checks that it is being run.
	watchPeriod = 25 * time.Millisecond

	// shortestStall is the least lateness that counts. Any busy machine has less.
	shortestStall = 25 * time.Millisecond

	// handshakeBacklog is how many TLS handshakes may wait for CPU time before that is a stall too.
	handshakeBacklog = 256

	// keptStalls is enough, since only the longest few can count.
	keptStalls = 256

	// probeSteps is how often a stall can hold up one probe: it connects, shakes
	// hands, asks and reads. The target works on while axle stalls, so many short
	// stalls cost a probe far less than their sum.
	probeSteps = 4

	// hangUpAfter is how long axle must have stalled for a target to tire of waiting and hang up.
	hangUpAfter = time.Second

	// mostExcused is how many timeouts in a row are put down to stalls that took
	// less than half of the time. So a target that hangs goes down on a busy poller too.
	mostExcused = 2
)

// stallWatch notes when a loop did not run: the process was paused or had no CPU
// time, or the loop had too much to do. It beats only while probes are in flight.
type stallWatch struct {
	loop     *axle.Loop
	onBeat   func()
	inFlight int
	due      time.Time // of the next beat; zero if there is none
	stalls   []stall   // oldest first
}

type stall struct{ began, ended time.Time }

func (p *stallWatch) enter(now time.Time) {
	p.inFlight++
	if p.due.IsZero() {
		p.arm(now)
	}
}

func (p *stallWatch) arm(now time.Time) {
	p.due = now.Add(watchPeriod)
	p.loop.After(watchPeriod, p.onBeat)
}

func (p *stallWatch) beat() {
	now := p.loop.Now()
	if p.loop.Stats().HandshakesWaiting > handshakeBacklog {
		p.due = p.due.Add(-watchPeriod)
	}
	p.note(now)
	if p.inFlight > 0 {
		p.arm(now)
	} else {
		p.due = time.Time{}
	}
}

// note records a stall if the beat is overdue.
func (p *stallWatch) note(now time.Time) {
	if now.Sub(p.due) < shortestStall {
		return
	}
	if last := len(p.stalls) - 1; last >= 0 && !p.stalls[last].ended.Before(p.due) { // it goes on
		p.due, p.stalls = p.stalls[last].began, p.stalls[:last]
	}
	if len(p.stalls) == keptStalls {
		p.stalls = slices.Delete(p.stalls, 0, keptStalls/2)
	}
	p.stalls, p.due = append(p.stalls, stall{p.due, now}), now
}

// lostSince returns the most by which stalls can have delayed a probe.
func (p *stallWatch) lostSince(began, now time.Time) time.Duration {
	p.note(now)
	var sum, longest time.Duration
	for _, s := range slices.Backward(p.stalls) {
		length := min(s.ended.Sub(s.began), s.ended.Sub(began))
		if length <= 0 {
			break
		}
		sum, longest = sum+length, max(longest, length)
	}
	return min(sum, probeSteps*longest)
}

// excuse turns a failure that axle's own stalls could explain into a shortage.
func (r *Run) excuse(now time.Time) {
	t := r.of
	lost := r.stallWatch.lostSince(r.started, now)
	r.stalled = lost + min(lost, probeSteps*watchPeriod) // a stall may begin a beat before it is seen
	if r.err == nil {
		delete(r.excused, t)
		return
	}
	reason := ReasonOf(r.err)
	late := reason == Timeout || reason.OfTarget() && isTimeout(r.err)
	hungUp := reason == Closed || reason == TLS && errors.Is(r.err, io.EOF)
	if late && lost > t.timeout/10 || hungUp && lost > hangUpAfter {
		r.excused[t] = min(r.excused[t]+1, mostExcused+1)
		if r.excused[t] <= mostExcused || lost > t.timeout/2 {
			r.err = Failf(Local, "axle itself stalled for %v, which may explain this: %s", lost.Round(time.Millisecond), messageFor(r.err))
		}
	} else if reason.OfTarget() {
		delete(r.excused, t)
	}
}
