package coro_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
)

func TestChannelIsBoundedAndServesSendersInOrder(t *testing.T) {
	for capacity := range 4 {
		virtual(t, func(f *fixture) {
			ch, sent := coro.NewChan[int](capacity), 0
			for i := range 6 {
				f.spawn(func(c *coro.Co) { f.wantErr(ch.Send(c, i), nil); sent++ })
			}
			f.run()
			f.wantErr(ch.TrySend(9), coro.ErrWouldWait)
			if sent != capacity || ch.Len() != capacity {
				f.Errorf("capacity %d: %d sent, Len %d", capacity, sent, ch.Len())
			}
			for want := range 6 {
				if got, err := ch.TryReceive(); got != want || err != nil {
					f.Errorf("capacity %d: got %d, %v, want %d", capacity, got, err, want)
				}
			}
			_, err := ch.TryReceive()
			f.wantErr(err, coro.ErrWouldWait)
			f.run()
			if sent != 6 {
				f.Errorf("%d sends returned", sent)
			}
		})
	}
}

func TestClosedChannelDrainsAndEndsItsWaits(t *testing.T) {
	virtual(t, func(f *fixture) {
		full, empty := coro.NewChan[int](1), coro.NewChan[int](1)
		f.wantErr(full.TrySend(1), nil)
		f.spawn(func(c *coro.Co) { f.note(full.Send(c, 2)) })
		f.spawn(func(c *coro.Co) { f.note(empty.Receive(c)) })
		f.complete(func(c *coro.Co) {
			full.Close()
			full.Close()
			empty.Close()
			f.wantErr(empty.Send(c, 3), coro.ErrClosed)
			f.wantErr(empty.TrySend(3), coro.ErrClosed)
			f.note(full.Receive(c))
			f.note(full.Receive(c))
			f.note(full.TryReceive())
		})
		const closed = "coro: channel is closed"
		f.wantNotes("1 <nil>", "0 "+closed, "0 "+closed, closed, "0 "+closed)
	})
}

func TestValueGoesPastACancelledReceiverButStaysWithOneCancelledLater(t *testing.T) {
	virtual(t, func(f *fixture) {
		ch := coro.NewChan[int](0)
		first := f.spawn(func(c *coro.Co) { f.note(ch.Receive(c)) })
		second := f.spawn(func(c *coro.Co) { f.note(ch.Receive(c)) })
		f.run()
		first.Cancel(errBoom)
		f.wantErr(ch.TrySend(7), nil)
		second.Cancel(errBoom)
		f.run()
		f.wantNotes("0 boom", "7 <nil>")
	})
}

func TestExactlyTheValuesThatWereSentAreReceived(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		f := newFixture(t, axle.Portable)
		defer f.close()
		ch := coro.NewChan[int](rapid.IntRange(0, 3).Draw(r, "capacity"))
		var sent, received []int
		cos := []*coro.Co{f.spawn(func(*coro.Co) {})}
		for i, op := range rapid.SliceOfN(rapid.IntRange(0, 3), 0, 40).Draw(r, "operations") {
			switch op {
			case 0:
				cos = append(cos, f.spawn(func(c *coro.Co) {
					if ch.Send(c, i) == nil {
						sent = append(sent, i)
					}
				}))
			case 1:
				cos = append(cos, f.spawn(func(c *coro.Co) {
					if v, err := ch.Receive(c); err == nil {
						received = append(received, v)
					}
				}))
			case 2:
				victim := cos[rapid.IntRange(0, len(cos)-1).Draw(r, "victim")]
				f.loop.Defer(func() { victim.Cancel(nil) })
			case 3:
				f.run()
			}
		}
		f.run()
		for v, err := ch.TryReceive(); err == nil; v, err = ch.TryReceive() {
			received = append(received, v)
		}
		f.run()
		slices.Sort(sent)
		slices.Sort(received)
		if !slices.Equal(sent, received) {
			r.Fatalf("sent %v, received %v", sent, received)
		}
	})
}

func TestSemaphoreLimitsAndServesInOrder(t *testing.T) {
	virtual(t, func(f *fixture) {
		s := coro.NewSemaphore(2)
		for i := range 5 {
			f.spawn(func(c *coro.Co) {
				f.wantErr(s.Acquire(c), nil)
				f.note(i, f.loop.Now().Sub(f.began))
				f.wantErr(c.Sleep(time.Second), nil)
				s.Release()
				if i < 3 && s.TryAcquire() {
					f.Error("TryAcquire jumped the queue")
				}
			})
		}
		f.run()
		f.wantNotes("0 0s", "1 0s", "2 1s", "3 1s", "4 2s")
	})
}

func TestCancelledAcquireTakesNoPermit(t *testing.T) {
	virtual(t, func(f *fixture) {
		s := coro.NewSemaphore(1)
		s.TryAcquire()
		waiter := f.spawn(func(c *coro.Co) { f.note(s.Acquire(c)) })
		f.run()
		waiter.Cancel(errBoom)
		s.Release()
		f.run()
		f.note(s.TryAcquire(), s.TryAcquire())
		f.wantNotes("boom", "true false")
	})
}

func TestChannelAndSemaphoreMisusePanicsClearly(t *testing.T) {
	wantPanic(t, "negative capacity", func() { coro.NewChan[int](-1) })
	wantPanic(t, "at least one permit", func() { coro.NewSemaphore(0) })
	wantPanic(t, "not held", coro.NewSemaphore(1).Release)
}
