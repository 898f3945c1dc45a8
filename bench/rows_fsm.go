package main

import (
	"context"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
)

func init() {
	register(
		row{
			id: "fsm/post/1", work: "A posted signal and its reply, one pair of objects",
			ours: postedExchanges(1, false), peers: []peer{{onChannels, 3, channelExchanges(1)}},
		},
		row{
			id: "fsm/post/timer", work: "The same with a timer armed, so that each turn reads the clock",
			ours: postedExchanges(1, true), peers: []peer{{onChannels, 0, channelExchanges(1)}},
		},
		row{
			id: "fsm/post/100", work: "The same with a timer armed, 100 pairs at once",
			ours: postedExchanges(100, true), peers: []peer{{onChannels, 3, channelExchanges(100)}},
		},
		row{id: "fsm/memory", work: "Memory for an object", unit: asBytes, slices: 3, ours: objectMemory},
	)
}

var (
	requestSignal = fsm.NewSignal[*int]("request")
	replySignal   = fsm.NewSignal[*int]("reply")
)

// A correspondent answers requests, and makes them until their count reaches its limit.
type correspondent struct {
	*fsm.Object
	limit    int
	finished func()
}

var correspondentClass = &fsm.Class[correspondent]{
	Name: "Correspondent",
	States: []fsm.State[correspondent]{{Name: "ready", Transitions: []fsm.Transition[correspondent]{
		fsm.On(requestSignal, (*correspondent).answer, ""),
		fsm.On(replySignal, (*correspondent).askAgain, ""),
	}}},
}

func (c *correspondent) answer(e fsm.Event[*int]) error {
	*e.Data++
	return replySignal.Post(c.Object, e.Source, e.Data)
}

func (c *correspondent) askAgain(e fsm.Event[*int]) error {
	if *e.Data == c.limit {
		c.finished()
		return nil
	}
	return requestSignal.Post(c.Object, e.Source, e.Data)
}

func newObjectRoot(b *bench) *fsm.Object {
	l, err := axle.New(axle.Options{})
	b.check(err)
	b.Cleanup(func() { _ = l.Close() })
	return fsm.NewRoot(l, "bench")
}

func newCorrespondent(b *bench, root *fsm.Object, limit int) *correspondent {
	c := &correspondent{limit: limit, finished: func() {}}
	var err error
	c.Object, err = fsm.New(root, "correspondent", correspondentClass, c)
	b.check(err)
	return c
}

// postedExchanges has so many pairs of objects post a pointer there and back.
func postedExchanges(pairs int, withTimer bool) side {
	return func(b *bench) func() sample {
		root, each := newObjectRoot(b), exchangeSlice(b)/pairs
		var askers, answerers []*correspondent
		for range pairs {
			askers, answerers = append(askers, newCorrespondent(b, root, each)), append(answerers, newCorrespondent(b, root, 0))
		}
		return func() sample {
			return b.cpu(func() int {
				counts := make([]int, pairs)
				if withTimer {
					timer := root.Loop().After(time.Hour, func() {})
					busy := pairs
					for _, c := range askers {
						c.finished = func() {
							busy--
							if busy == 0 {
								timer.Cancel()
							}
						}
					}
				}
				for i := range pairs {
					b.check(requestSignal.Post(askers[i].Object, answerers[i].Object, &counts[i]))
				}
				b.check(root.Loop().RunUntilIdle(context.Background()))
				for _, count := range counts {
					mustCount(b, count, each)
				}
				return pairs * each
			})
		}
	}
}

func objectMemory(b *bench) func() sample {
	root, n := newObjectRoot(b), b.size(300_000, 2000)
	return func() sample {
		return b.memory(n, func() {
			for range n {
				_, err := fsm.New(root, "object", correspondentClass, nil)
				b.check(err)
			}
		})
	}
}
