package core

import "time"

// After a burst of timers the loop gives their memory back. It waits a while first,
// so that bursts which follow each other do not allocate anew.
const (
	burstTimers = 1 << 16
	burstOverAt = 8 // when one in so many is left
	trimDelay   = 10 * time.Second
)

// A trimmer shrinks the wheel. Its timer is not counted among the loop's.
type trimmer struct {
	armed int // 1 or 0
	// Timers that lie scattered keep a large wheel from shrinking. It is tried
	// again when that has grown, or half of them have gone.
	keptCap, keptLen int
}

// armedTimers counts the timers that are pending work.
func (l *Loop) armedTimers() int { return l.timers.Len() - l.trimmer.armed }

func (l *Loop) burstIsOver() bool {
	n, room, t := l.armedTimers(), l.timers.Cap(), &l.trimmer
	return room >= burstTimers && n <= room/burstOverAt && (room > t.keptCap || 2*n < t.keptLen)
}

func (l *Loop) planTrim() {
	if l.trimmer.armed == 0 && l.burstIsOver() {
		l.trimmer.armed = 1
		l.timers.Add(l.Deadline(trimDelay), l.trimSoon)
	}
}

// trimSoon waits for the next step, since a wheel cannot shrink as it expires.
func (l *Loop) trimSoon() {
	l.trimmer.armed = 0
	l.Defer(func() {
		if l.burstIsOver() {
			l.timers.Shrink()
			l.trimmer.keptCap, l.trimmer.keptLen = l.timers.Cap(), l.armedTimers()
		}
	})
}
