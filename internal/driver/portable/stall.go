package portable

import (
	"time"

	"github.com/axle/axle/internal/driver"
)

// When a process resumes after a pause, its timers are due at once, but input
// that came in time reaches the loop only as each socket's goroutine gets to
// run. So a Wait that ends late first waits for those goroutines.
const (
	// late is how far behind a Wait must be to ask the kernel which sockets have input.
	late = 5 * time.Millisecond
	// longestCatchUp bounds the wait for those.
	longestCatchUp = time.Second

	// What the kernel cannot be asked about, such as a connect, gets a grace
	// period instead, after a longer stall.
	veryLate, grace = 200 * time.Millisecond, 20 * time.Millisecond
)

// catchUpIfLate ends every Wait, so that no socket times out while its input waits.
func (d *Driver) catchUpIfLate(deadline time.Duration) {
	if len(d.sockets) == len(d.freeNumbers) {
		d.lastWait = 0
		return
	}
	now := d.Elapsed()
	behind, first := now-max(deadline, d.lastWait), d.lastWait == 0
	d.lastWait = now
	if behind < late || first && deadline == driver.Poll {
		return
	}
	if behind >= veryLate {
		time.Sleep(grace)
	}
	d.awaitInput(withInput(d.sockets), now+longestCatchUp)
	d.collect()
	d.lastWait = d.Elapsed()
}

// awaitInput returns when each of the sockets has posted something.
func (d *Driver) awaitInput(sockets []*socket, deadline time.Duration) {
	for _, s := range sockets {
		for s.receivePace.isListening() && d.Elapsed() < deadline {
			d.timer.Reset(time.Millisecond)
			select {
			case <-d.arrival:
				d.collect() // Only an empty inbox signals the next arrival.
			case <-d.timer.C:
			}
			d.timer.Stop()
		}
	}
}
