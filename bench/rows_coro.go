package main

import "github.com/axle/axle/coro"

const onChannels = "two goroutines on channels"

func init() {
	register(row{
		id: "coro/resume", work: "Resume and yield",
		ours: resumeAndYield, peers: []peer{{onChannels, 3, channelExchanges(1)}},
	})
}

// exchangeSlice is how many round trips make a slice.
func exchangeSlice(b *bench) int { return b.size(100_000, 2000) }

func mustCount(b *bench, got, want int) {
	if got != want {
		b.Fatalf("%d round trips, want %d", got, want)
	}
}

func resumeAndYield(b *bench) func() sample {
	set, steps, n := coro.Open(), 0, exchangeSlice(b)
	id := set.New(func() {
		for {
			steps++
			set.Yield()
		}
	})
	return func() sample {
		return b.cpu(func() int {
			steps = 0
			for range n {
				b.check(set.Resume(id))
			}
			mustCount(b, steps, n)
			return n
		})
	}
}

// channelExchanges has so many pairs of goroutines pass a pointer there and back.
func channelExchanges(pairs int) side {
	return func(b *bench) func() sample {
		each, done := exchangeSlice(b)/pairs, make(chan int, pairs)
		begin := make([]chan struct{}, pairs)
		for i := range begin {
			begin[i] = make(chan struct{}, 1)
			requests, replies := make(chan *int), make(chan *int)
			go func() {
				for count := range requests {
					*count++
					replies <- count
				}
			}()
			go func() {
				for range begin[i] {
					count := new(int)
					for range each {
						requests <- count
						count = <-replies
					}
					done <- *count
				}
			}()
		}
		return func() sample {
			return b.cpu(func() int {
				for _, pair := range begin {
					pair <- struct{}{}
				}
				for range pairs {
					mustCount(b, <-done, each)
				}
				return pairs * each
			})
		}
	}
}
