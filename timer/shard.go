package timer

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/wheel"
)

// An ID is its wheel's ID, with the shard's number in the top bits of the slot.
const (
	slotBits  = 26
	maxShards = 1 << (32 - slotBits)
)

func (id ID) shard() int { return int(uint32(id) >> slotBits) }

// A shard is one wheel with its lock. Its methods need the lock unless they
// say that they take it.
type shard struct {
	mu     sync.Mutex
	wheel  *wheel.Wheel[entry] // nil once closed
	tag    ID                  // the shard's bits of an ID
	wakeAt time.Duration       // what alarm is set for

	lastHome atomic.Pointer[home] // the last to use the shard as its home; needs no lock

	alarm *time.Timer
	epoch time.Time

	// expiring is held, outside mu, for a pass over the wheel, which lets go
	// of mu now and then.
	expiring sync.Mutex

	calls         fifo[call]
	workerPending bool   // a worker has been started and has yet to look at calls
	worker        func() // the work method, bound once so that starting it allocates nothing

	_ [64]byte // keeps neighbours' locks off each other's cache lines
}

func (sh *shard) open(number int, epoch time.Time, w *wheel.Wheel[entry]) {
	sh.wheel, sh.tag, sh.epoch = w, ID(number)<<slotBits, epoch
	sh.wakeAt = never
	sh.alarm = time.AfterFunc(never, sh.wake)
	sh.alarm.Stop()
	sh.worker = sh.work
}

func (sh *shard) closed() bool { return sh.wheel == nil }

// local returns the wheel's ID for id. If another shard's bits are set, they
// stay, and make it an ID that the wheel refuses.
func (sh *shard) local(id ID) wheel.ID { return wheel.ID(id ^ sh.tag) }

// admit returns the ID for a new slot, or gives the slot up if it has none.
func (sh *shard) admit(id wheel.ID) (ID, error) {
	if ID(id).shard() != 0 {
		sh.wheel.Cancel(id)
		return 0, errFull
	}
	return ID(id) | sh.tag, nil
}

func (sh *shard) add(at time.Duration, e entry) (ID, error) {
	if sh.closed() {
		return 0, ErrClosed
	}
	id := sh.wheel.Add(at, e)
	sh.wakeBy(at)
	return sh.admit(id)
}

func (sh *shard) insert(id ID, at time.Duration, e entry) bool {
	ok := sh.wheel.Insert(sh.local(id), at, e)
	sh.wakeBy(at)
	return ok
}

func (sh *shard) cancel(id ID) bool {
	if sh.closed() {
		return false
	}
	e, ok := sh.wheel.Cancel(sh.local(id))
	if e.series != nil || e.notify != nil {
		e.canceled(id)
	}
	return ok
}

// canceled gives a task its last notice, or leaves that to the worker who has
// its call.
func (e entry) canceled(id ID) {
	if e.series != nil {
		e.series.canceled = true
		if e.series.busy {
			e.series.owed = e.notify.expect()
			return
		}
	}
	e.notify.post(Notice{ID: id, Kind: Canceled}, nil)
}

// postpone returns the task's entry, or nil if there is no such task.
func (sh *shard) postpone(id ID, now, d time.Duration) *entry {
	at := deadline(now, d)
	if sh.closed() || !sh.wheel.Move(sh.local(id), at) {
		return nil
	}
	sh.wakeBy(at)
	e := sh.wheel.Value(sh.local(id))
	if e.series != nil {
		e.series.due, e.series.behind = after(now, d), false
	}
	return e
}

// wakeBy sees to it that the alarm rings in time for a deadline. Nothing sets
// the alarm later: to let it ring once for nothing is cheaper than to reset it
// at each cancel.
func (sh *shard) wakeBy(at time.Duration) {
	if at < sh.wakeAt {
		sh.setAlarm()
	}
}

func (sh *shard) setAlarm() {
	if next, ok := sh.wheel.Next(); ok && next < sh.wakeAt {
		sh.wakeAt = next
		sh.alarm.Reset(next - time.Since(sh.epoch))
	}
}

// close takes the lock.
func (sh *shard) close() {
	sh.expiring.Lock()
	defer sh.expiring.Unlock()
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.alarm.Stop()
	for id, e := range sh.wheel.Expire(never) {
		e.canceled(ID(id) | sh.tag)
	}
	sh.wheel = nil
}
