package coro_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/axle/axle/coro"
)

func TestSelectTakesTheFirstListedCaseThatIsReady(t *testing.T) {
	virtual(t, func(f *fixture) {
		var none *coro.Chan[int]
		empty, words, room := coro.NewChan[int](1), coro.NewChan[string](1), coro.NewChan[int](1)
		f.wantErr(words.TrySend("one"), nil)
		f.complete(func(c *coro.Co) {
			var word string
			cases := []coro.Case{{}, none.Receiving(nil), none.Sending(1), empty.Receiving(nil), words.Receiving(&word), room.Sending(7)}
			f.note(coro.Select(c, cases...))
			f.note(word, room.Len())
			f.note(coro.Select(c, cases...))
			f.note(room.TryReceive())
		})
		f.wantNotes("4 <nil>", "one 0", "5 <nil>", "7 <nil>")
	})
}

func TestSelectThatWaitsCarriesOutOneCaseAlone(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b, out := coro.NewChan[int](1), coro.NewChan[int](0), coro.NewChan[int](0)
		f.loop.After(time.Second, func() {
			f.note(b.TrySend(2), a.TrySend(1), b.TrySend(3))
			f.note(out.TryReceive())
		})
		f.complete(func(c *coro.Co) {
			var fromA, fromB int
			f.note(coro.Select(c, a.Receiving(&fromA), b.Receiving(&fromB), b.Receiving(&fromB), out.Sending(9)))
			f.note(fromA, fromB, a.Len())
		})
		f.wantNotes("<nil> <nil> coro: channel is not ready", "0 coro: channel is not ready", "1 <nil>", "0 2 1")
	})
}

func TestSelectEndsWithAClosedChannelOrACause(t *testing.T) {
	virtual(t, func(f *fixture) {
		a, b := coro.NewChan[int](0), coro.NewChan[int](0)
		f.loop.After(time.Second, b.Close)
		f.complete(func(c *coro.Co) {
			v := 5
			for range 2 { // It is closed during the wait, and then before it.
				f.note(coro.Select(c, a.Receiving(&v), b.Receiving(&v)))
			}
			for _, cases := range [][]coro.Case{{a.Sending(1), a.Receiving(&v)}, nil} { // It does not meet itself.
				f.wantErr(c.Within(time.Second, func() error {
					index, err := coro.Select(c, cases...)
					f.note(index, v)
					return err
				}), context.DeadlineExceeded)
			}
			f.wantErr(a.TrySend(1), coro.ErrWouldWait)
		})
		f.wantNotes("1 coro: channel is closed", "1 coro: channel is closed", "-1 5", "-1 5")
	})
}

func TestSelectsUnderDeadlinesLoseAndDoubleNothing(t *testing.T) {
	for seed := range uint64(20) {
		virtual(t, func(f *fixture) {
			r := rand.New(rand.NewPCG(seed, 1))
			chans := []*coro.Chan[int]{coro.NewChan[int](0), coro.NewChan[int](0), coro.NewChan[int](2)}
			var sent, received []int
			for worker := range 6 {
				f.spawn(func(c *coro.Co) {
					for i := range 100 {
						mine, got := worker*1000+i, 0
						_ = c.Within(time.Duration(r.IntN(4))*time.Millisecond, func() error {
							index, err := coro.Select(c, chans[r.IntN(3)].Sending(mine), chans[r.IntN(3)].Receiving(&got))
							switch index {
							case 0:
								sent = append(sent, mine)
							case 1:
								received = append(received, got)
							}
							return err
						})
						f.wantErr(c.Sleep(time.Duration(r.IntN(3))*time.Millisecond), nil)
					}
				})
			}
			f.run()
			for v, err := chans[2].TryReceive(); err == nil; v, err = chans[2].TryReceive() {
				received = append(received, v)
			}
			slices.Sort(sent)
			slices.Sort(received)
			if len(sent) < 50 || !slices.Equal(sent, received) {
				f.Errorf("seed %d: sent %v, received %v", seed, sent, received)
			}
		})
	}
}
