package core

import (
	"os"
	"os/signal"
	"slices"
	"sync"
)

// A subscription is one call of OnSignal.
type subscription struct {
	loop    *Loop
	hook    Hook
	fn      func(os.Signal)
	signals []os.Signal
	release func() // undoes listen
}

// OnSignal has fn called on the loop for each of the signals.
func (l *Loop) OnSignal(fn func(os.Signal), signals []os.Signal) (stop func()) {
	l.CheckCaller()
	switch {
	case fn == nil:
		panic("axle: OnSignal with a nil function")
	case len(signals) == 0:
		panic("axle: OnSignal with no signal")
	case l.Closing():
		return func() {}
	}
	s := &subscription{loop: l, fn: fn, signals: slices.Clone(signals), release: func() {}}
	if !l.config.simulated() {
		s.listen()
	}
	l.subscriptions.add(&s.hook, s)
	l.noteOrigin(&s.hook)
	return func() {
		l.CheckCaller()
		if s.hook.attached() {
			l.Detach(&s.hook)
			s.CloseWithLoop()
		}
	}
}

// listen takes the process's signals. Each has a channel of its own, so that a
// flood of one cannot crowd out another.
func (s *subscription) listen() {
	var relays sync.WaitGroup
	stopped := make(chan struct{})
	var channels []chan os.Signal
	for i, sig := range s.signals {
		if slices.Index(s.signals, sig) < i {
			continue
		}
		arrived := make(chan os.Signal, 1)
		signal.Notify(arrived, sig)
		channels = append(channels, arrived)
		relays.Go(func() { s.relay(arrived, stopped) })
	}
	s.release = func() {
		for _, arrived := range channels {
			signal.Stop(arrived)
		}
		close(stopped)
		relays.Wait()
	}
}

// relay hands signals to the loop one at a time, so that they cannot pile up there.
func (s *subscription) relay(arrived <-chan os.Signal, stopped <-chan struct{}) {
	taken := make(chan struct{}, 1)
	for {
		select {
		case sig := <-arrived:
			s.loop.handBack(func() {
				taken <- struct{}{}
				s.deliver(sig)
			})
		case <-stopped:
			return
		}
		select {
		case <-taken:
		case <-stopped:
			return
		}
	}
}

func (s *subscription) deliver(sig os.Signal) {
	if s.hook.attached() {
		s.fn(sig)
	}
}

// CloseWithLoop gives the signals back to the process.
func (s *subscription) CloseWithLoop() { s.release() }

// Signal queues a simulated signal for each function that waits for it. The
// caller must be the one that runs the simulation's loops.
func (l *Loop) Signal(sig os.Signal) {
	for h := range l.subscriptions.all {
		if s, _ := h.closer.(*subscription); slices.Contains(s.signals, sig) {
			l.handBack(func() { s.deliver(sig) })
		}
	}
}
