package timer

import (
	"errors"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// ReserveOn lets the tests outside the package pick an ID's shard.
func (s *Service) ReserveOn(i int) ID {
	sh := &s.shards[i%len(s.shards)]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	return ID(sh.wheel.Reserve()) | sh.tag
}

func newService(t *testing.T) *Service {
	t.Helper()
	s, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestServiceWakesOnlyForDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t)
		var wakes atomic.Int32
		for i := range s.shards {
			sh := &s.shards[i]
			sh.alarm = time.AfterFunc(never, func() { wakes.Add(1); sh.wake() })
		}
		want := func(n int32, when string) {
			time.Sleep(1000 * time.Hour)
			if got := wakes.Swap(0); got != n {
				t.Errorf("%d wake-ups %s, want %d", got, when, n)
			}
		}
		want(0, "when idle")
		s.AfterFunc(999*time.Hour, nil)
		want(1, "for a distant timer")
		want(0, "when idle again")
		if _, err := s.Start(Task{Period: time.Millisecond, Func: func() { time.Sleep(1500 * time.Hour) }}); err != nil {
			t.Fatal(err)
		}
		want(2, "for a periodic task whose callback blocks")
		_ = s.Close()
		want(0, "after Close")
	})
}

func TestStartGoesAroundABusyShard(t *testing.T) {
	s := newService(t)
	busy := s.lockHome()
	defer busy.mu.Unlock()
	for range 4 * len(s.shards) {
		s.homes.Get() // as if this were another processor each time
		if id, err := s.Start(Task{Delay: time.Hour}); err != nil || s.shardOf(id) == busy {
			t.Fatalf("Start = %#x, %v", id, err)
		}
	}
}

func TestHomeMovesOnlyWhenItIsShared(t *testing.T) {
	s := newService(t)
	first := &s.shards[0]
	ours, theirs := &home{first}, &home{first}
	s.lockFor(ours).mu.Unlock()

	first.mu.Lock() // as another processor's Cancel would
	s.lockFor(ours).mu.Unlock()
	first.mu.Unlock()
	if ours.shard != first {
		t.Fatal("a passing caller drove a processor from its home")
	}

	held := s.lockFor(theirs)
	s.lockFor(ours).mu.Unlock()
	held.mu.Unlock()
	if ours.shard == first || theirs.shard != first {
		t.Error("of two that collide in one home, want the second to move and the first to stay")
	}
}

func TestCancelStopsAPeriodicCallThatHasNotBegun(t *testing.T) {
	s, q := newService(t), NewQueue()
	task := Task{Delay: time.Hour, Period: time.Hour, Notify: q, Func: func() { t.Error("called after Cancel") }}
	id, err := s.Start(task)
	if err != nil {
		t.Fatal(err)
	}
	sh := s.shardOf(id)
	sh.mu.Lock()
	sh.tick(sh.local(id), *sh.wheel.Value(sh.local(id)), 2*time.Hour)
	sh.cancel(id)
	q.Close()
	sh.runCalls()
	if n, err := q.Next(t.Context()); err != nil || n.Kind != Canceled {
		t.Errorf("Next = %v, %v; want Canceled", n, err)
	}
	if _, err := q.Next(t.Context()); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v, want ErrClosed", err)
	}
}

func TestSlotThatWouldSpillIntoTheShardBitsIsRefused(t *testing.T) {
	sh := &newService(t).shards[1]
	if id, err := sh.admit(1<<slotBits - 1); err != nil || id.shard() != 1 {
		t.Errorf("the last slot: %#x, %v", id, err)
	}
	if _, err := sh.admit(1 << slotBits); !errors.Is(err, errFull) {
		t.Errorf("got %v, want %v", err, errFull)
	}
}

func TestCountDoesNotOverflow(t *testing.T) {
	q, s := NewQueue(), new(series)
	q.post(Notice{Kind: Ticked, Count: math.MaxInt}, s)
	q.post(Notice{Kind: Ticked, Count: 1}, s)
	if q.notices.len() != 2 || q.notices.pop().Count != math.MaxInt {
		t.Error("want a second notice once Count is full")
	}
}

func TestBurstsReuseOneShardsMemory(t *testing.T) {
	s := newService(t)
	for burst := range 4 {
		id, err := s.Start(Task{Delay: time.Hour})
		if err != nil || id.shard() != 0 {
			t.Fatalf("burst %d began on shard %d (%v), want the first", burst, id.shard(), err)
		}
		s.Cancel(id)
		runtime.GC()
		runtime.GC() // The second empties the pool of homes.
	}
}

// A long pass lets go of the lock. Whoever takes it then must not find a task
// that has fired still pending, or Cancel would end it a second time.
func TestTaskIsNeverBothFiredAndPending(t *testing.T) {
	s, q := newService(t), NewQueue()
	tasks := make([]Task, 200*firingsPerLock)
	for i := range tasks {
		tasks[i] = Task{Delay: time.Millisecond, Notify: q}
	}
	ids, err := s.StartBatch(tasks)
	if err != nil {
		t.Fatal(err)
	}
	sh := s.shardOf(ids[0])
	for pending := len(ids); pending > 0; runtime.Gosched() {
		sh.mu.Lock()
		q.mu.Lock()
		fired := q.notices.len()
		pending = sh.wheel.Len()
		q.mu.Unlock()
		sh.mu.Unlock()
		if fired+pending != len(ids) {
			t.Fatalf("of %d tasks, %d have fired and %d are pending", len(ids), fired, pending)
		}
	}
}

func TestDrainedFifoGivesBackTheRoomOfABurst(t *testing.T) {
	var f fifo[int]
	for i := range 2 * keptItems {
		f.push(i)
	}
	for f.len() > 0 {
		f.pop()
	}
	if len(f.ring) > keptItems {
		t.Errorf("it keeps room for %d items", len(f.ring))
	}
	f.push(7)
	if f.pop() != 7 {
		t.Error("it loses the next item")
	}
}
