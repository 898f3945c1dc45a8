package drivertest

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/driver"
)

var waitTests = []test{
	{"EpochIsFixedAndPast", epochIsFixedAndPast},
	{"WaitLastsUntilItsDeadline", waitLastsUntilItsDeadline},
	{"PollAndPastDeadlinesDoNotBlock", pollAndPastDeadlinesDoNotBlock},
	{"EarlierDeadlineReplacesLater", earlierDeadlineReplacesLater},
	{"LaterDeadlineReplacesEarlier", laterDeadlineReplacesEarlier},
	{"WakeEndsTheCurrentWait", wakeEndsTheCurrentWait},
	{"WakeEndsTheNextWaitOnly", wakeEndsTheNextWaitOnly},
	{"NoWakeIsLost", noWakeIsLost},
	{"WakeIsSafeDuringAndAfterClose", wakeIsSafeDuringAndAfterClose},
	{"OffloadFinishesHoweverWorkEnds", offloadFinishesHoweverWorkEnds},
	{"IdleSocketsDoNotEndWaits", idleSocketsDoNotEndWaits},
	{"LoopMovesBetweenThreadsThatExit", loopMovesBetweenThreadsThatExit},
}

func epochIsFixedAndPast(l *loop) {
	epoch := l.Driver.Epoch()
	if now := l.now(); now < 0 {
		l.Errorf("the clock reads %v", now)
	}
	l.idle()
	if !l.Driver.Epoch().Equal(epoch) {
		l.Errorf("the epoch moved from %v to %v", epoch, l.Driver.Epoch())
	}
}

// sleep checks that a Wait with nothing else to end it reaches its deadline.
func (l *loop) sleep(d time.Duration) {
	l.Helper()
	deadline := l.now() + d
	l.wait(deadline)
	if off := l.now() - deadline; off < 0 || off > waitLimit {
		l.Fatalf("a Wait of %v ended %v after its deadline", d, off)
	}
}

// woken checks that Wake, not the deadline, ends a Wait.
func (l *loop) woken() {
	l.Helper()
	deadline := l.now() + waitLimit
	l.wait(deadline)
	if l.now() >= deadline {
		l.Fatal("Wake did not end the Wait")
	}
}

func waitLastsUntilItsDeadline(l *loop) {
	for _, d := range []time.Duration{1, time.Microsecond, 250 * time.Microsecond, moment, time.Millisecond} {
		l.sleep(d)
	}
	if l.step() {
		l.Error("a driver without sockets has a completion")
	}
}

func pollAndPastDeadlinesDoNotBlock(l *loop) {
	l.wait(driver.Poll)
	l.sleep(time.Millisecond)
	past := l.now() - 1
	for _, deadline := range []time.Duration{past, past, 1, driver.Poll} {
		l.wait(deadline)
	}
	if took := l.now() - past; took > waitLimit {
		l.Errorf("they took %v", took)
	}
}

func earlierDeadlineReplacesLater(l *loop) {
	for _, far := range []time.Duration{l.now() + 2*waitLimit, driver.Never - 1, driver.Never} {
		l.Driver.Wake()
		l.wait(far)
		l.sleep(time.Millisecond)
	}
}

func laterDeadlineReplacesEarlier(l *loop) {
	l.Driver.Wake()
	l.wait(l.now() + time.Millisecond)
	l.wait(driver.Poll) // Takes the wake-up, if the deadline had passed.
	l.sleep(moment)
}

func wakeEndsTheCurrentWait(l *loop) {
	for _, deadline := range []time.Duration{driver.Never, driver.Never - 1} {
		var sent atomic.Bool
		var waker sync.WaitGroup
		waker.Go(func() {
			time.Sleep(moment)
			sent.Store(true)
			l.Driver.Wake()
		})
		l.wait(deadline)
		if !sent.Load() {
			l.Errorf("Wait(%v) ended for no reason", deadline)
		}
		waker.Wait()
	}
}

func wakeEndsTheNextWaitOnly(l *loop) {
	for range 3 {
		l.Driver.Wake()
		l.Driver.Wake()
		l.woken()
		l.sleep(time.Millisecond)
	}
}

func noWakeIsLost(l *loop) {
	for range 500 {
		var done atomic.Bool
		l.Driver.Offload(func() { done.Store(true) }, l.wakeAndEnd)
		l.woken()
		if !done.Load() {
			l.Fatal("a Wait ended before its wake-up")
		}
	}
}

// wakeAndEnd is the finish of an offload that runs once.
func (l *loop) wakeAndEnd() (again bool) {
	l.Driver.Wake()
	return false
}

func wakeIsSafeDuringAndAfterClose(l *loop) {
	var wakers sync.WaitGroup
	for range 4 {
		wakers.Go(func() {
			for range 200 {
				l.Driver.Wake()
			}
		})
	}
	l.close()
	wakers.Wait()

	// The next driver is likely to get the descriptors of the closed one.
	next := l.another()
	defer next.close()
	l.Driver.Wake()
	next.sleep(moment)
}

// Finish asks for a second round.
func offloadFinishesHoweverWorkEnds(l *loop) {
	for _, end := range []func(){func() {}, runtime.Goexit} {
		var order []string
		var finished atomic.Bool
		returned := make(chan struct{})
		l.Driver.Offload(func() {
			<-returned
			order = append(order, "work")
			end()
		}, func() bool {
			order = append(order, "finish")
			if len(order) == 2 {
				return true
			}
			finished.Store(true)
			return l.wakeAndEnd()
		})
		close(returned)
		l.until("finish", finished.Load)
		if !slices.Equal(order, []string{"work", "finish", "work", "finish"}) {
			l.Errorf("ran %v", order)
		}
	}
}

func idleSocketsDoNotEndWaits(l *loop) {
	listener, at := l.listen()
	client, server := l.connect(at, driver.Options{}), listener.accept()
	talk(client, server)

	// Neither does input that nobody asks for, nor a stream that has ended.
	deaf, speaker := l.pair()
	speaker.send("unheard")
	speaker.release(false)
	ended, gone := l.pair()
	gone.release(false)
	ended.expectEOF()

	l.idle()
	if turns := l.idle(); turns > 10 {
		l.Errorf("an idle driver made %d turns in %v", turns, moment)
	}
	deaf.expect("unheard")
}

// elsewhere runs fn on a thread that then exits.
func (l *loop) elsewhere(fn func()) {
	var mover sync.WaitGroup
	mover.Go(func() {
		runtime.LockOSThread()
		fn()
		l.Driver.Submit()
	})
	mover.Wait()
	if l.Failed() {
		l.FailNow()
	}
}

func loopMovesBetweenThreadsThatExit(l *loop) {
	var listener, client, server *socket
	var at driver.Endpoint
	var sent []byte
	l.elsewhere(func() {
		listener, at = l.listen()
		listener.receive(true)
		l.idle()
	})
	l.elsewhere(func() { client = l.dial(at, driver.Options{}) })
	l.elsewhere(func() {
		server = listener.accept()
		l.until("Connected", func() bool { return !client.connecting })
	})
	l.elsewhere(func() { sent = client.clog() })
	l.elsewhere(func() { server.expectBytes(sent) })
	l.until("the send to end", func() bool { return !client.pending })
	for range 10 {
		l.elsewhere(func() { talk(client, server) })
		l.elsewhere(func() { client.start([]byte("from afar")) })
		server.expect("from afar")
		l.until("the send to end", func() bool { return !client.pending })
		l.elsewhere(func() { l.wait(l.now() + 100*time.Microsecond) })
	}
}
