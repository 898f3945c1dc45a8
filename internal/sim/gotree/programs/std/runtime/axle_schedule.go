//go:build linux && (amd64 || arm64)

package runtime

import _ "unsafe" // for go:linkname

// axlePoint is a place where work takes time, and where a goroutine may be preempted.
//
//go:linkname axlePoint
func axlePoint() {
	axle.now += axle.pointTime
	axle.points++
	if axle.points >= axle.preemptAt {
		axlePreempt()
	}
}

//go:nosplit
func axleMaySwitch(gp *g) bool { return axle.started && gp == gp.m.curg && canPreemptM(gp.m) }

// axlePreempt lets other goroutines run, or else leaves that to the next point.
func axlePreempt() {
	gp, s := getg(), &axle.settings
	if !axleMaySwitch(gp) {
		return
	}
	axle.preemptAt = axle.points + 1 + uint64(cheaprandn(s.Span))
	if cheaprandn(s.PauseOdds) != 0 || isSystemGoroutine(gp, false) {
		mcall(gopreempt_m)
		return
	}
	axle.paused++
	timeSleep(1 + int64(cheaprandn(uint32(s.Pause))))
	axle.paused--
}

// axleSwitch comes before each choice of the next goroutine. It counts as a point, so
// that time passes for goroutines that only yield.
func axleSwitch(pp *p) {
	axle.now += axle.pointTime
	axle.points++
	if axle.points >= axle.pollAt {
		axlePoll(axle.now, true)
	}
	axleWakeSleepers()
	if queued := pp.runqtail - pp.runqhead; queued > 1 && cheaprandn(axle.settings.ShuffleOdds) == 0 {
		size := uint32(len(pp.runq))
		head, other := pp.runqhead%size, (pp.runqhead+cheaprandn(queued))%size
		pp.runq[head], pp.runq[other] = pp.runq[other], pp.runq[head]
	}
}

// axleIdle is called when no goroutine can run. The world then runs until there is
// work here, or up to the next timer; 0 means that there is none.
func axleIdle(until int64) (*g, bool) {
	switch {
	case until != 0 && until <= axle.horizon:
		axle.now = max(axle.now, until)
	case until == 0 && axle.waiting == 0 && axle.sleepers == nil && !netpollAnyWaiters():
		fatal("all goroutines are asleep - deadlock!")
	default:
		axlePoll(until, axle.paused > 0)
	}
	return nil, true
}

// axleSleeper is a goroutine that would block its thread until a note is signalled.
// Those that receive signals and that read a profile do so.
type axleSleeper struct {
	note  *note
	g     *g
	next  *axleSleeper
	woken bool
}

func axleSleepOn(n *note) bool {
	s := new(axleSleeper)
	s.note, s.g, s.next = n, getg(), axle.sleepers
	axle.sleepers = s
	gopark(nil, nil, waitReasonIOWait, traceBlockNet, 2)
	link := &axle.sleepers
	for *link != s {
		link = &(*link).next
	}
	*link = s.next
	return true
}

// axleWakeSleepers writes no pointer, as the scheduler may not.
func axleWakeSleepers() {
	for s := axle.sleepers; s != nil; s = s.next {
		if !s.woken && s.note.key != 0 {
			s.woken = true
			ready(s.g, 0, false)
		}
	}
}
