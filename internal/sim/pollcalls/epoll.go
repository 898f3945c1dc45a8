//go:build linux && (amd64 || arm64)

package pollcalls

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
)

// always are the events that need not be asked for.
const always = unix.POLLERR | unix.POLLHUP

type epoll struct {
	notifier
	unwritable
	interests map[interestKey]*interest
	ready     []*interest // those that may have events, in the order in which they came
	sweepAt   int         // the number of interests at which those of closed files are dropped
}

// interestKey is how Linux tells interests apart, since a descriptor may be reused
// while a duplicate keeps the file open.
type interestKey struct {
	fd          int
	description *bridge.Description
}

type interest struct {
	description *bridge.Description
	file        bridge.Pollable
	event       unix.EpollEvent
	watch       *bridge.Watch
	listed      bool // in ready
	disabled    bool // deleted, or reported with EPOLLONESHOT
}

func createEpoll(c *bridge.Call) (int, error) {
	if c.Int(0)&^unix.EPOLL_CLOEXEC != 0 {
		return 0, unix.EINVAL
	}
	return c.Files.Open(&epoll{interests: map[interestKey]*interest{}}, 0, unix.O_RDWR|c.Int(0))
}

func (*epoll) Read(*bridge.Call, int) ([]byte, error) { return nil, unix.EINVAL }

func (e *epoll) Close() {
	for _, i := range e.interests { // in any order
		i.watch.Stop()
	}
}

func (e *epoll) Poll() uint32 {
	if slices.ContainsFunc(e.ready, func(i *interest) bool { return i.events() != 0 }) {
		return unix.POLLIN
	}
	return 0
}

// events returns those that are wanted and hold now.
func (i *interest) events() uint32 {
	if i.disabled || !i.description.IsOpen() {
		return 0
	}
	return i.file.Poll() & (i.event.Events | always)
}

func controlEpoll(c *bridge.Call, own *bridge.Description) (int, error) {
	d, err := c.Files.Get(c.Int(2))
	if err != nil {
		return 0, err
	}
	file, pollable := d.File.(bridge.Pollable)
	if !pollable {
		return 0, unix.EPERM
	}
	e, ok := own.File.(*epoll)
	if !ok || d == own {
		return 0, unix.EINVAL
	}
	key, operation := interestKey{c.Int(2), d}, c.Int(1)
	i := e.interests[key]
	switch {
	case operation != unix.EPOLL_CTL_ADD && operation != unix.EPOLL_CTL_MOD && operation != unix.EPOLL_CTL_DEL:
		return 0, unix.EINVAL
	case operation == unix.EPOLL_CTL_ADD && i != nil:
		return 0, unix.EEXIST
	case operation != unix.EPOLL_CTL_ADD && i == nil:
		return 0, unix.ENOENT
	case operation == unix.EPOLL_CTL_DEL:
		i.watch.Stop()
		i.disabled = true
		delete(e.interests, key)
		return 0, nil
	case e.isWatchedBy(file):
		return 0, unix.ELOOP
	}
	event, err := bridge.Load[unix.EpollEvent](c.Process, c.Args[3])
	if err != nil {
		return 0, err
	}
	if i == nil {
		i = e.add(key, file)
	}
	i.event, i.disabled = event, false
	e.notice(i, file.Poll())
	return 0, nil
}

// isWatchedBy reports that the file is an epoll instance which leads to e.
func (e *epoll) isWatchedBy(file bridge.Pollable) bool {
	other, ok := file.(*epoll)
	if !ok {
		return false
	}
	for _, i := range other.interests { // in any order
		if i.description.IsOpen() && e.isWatchedBy(i.file) {
			return true
		}
	}
	return other == e
}

func (e *epoll) add(key interestKey, file bridge.Pollable) *interest {
	if len(e.interests) >= e.sweepAt {
		maps.DeleteFunc(e.interests, func(key interestKey, _ *interest) bool { return !key.description.IsOpen() })
		e.sweepAt = 2*len(e.interests) + 64
	}
	i := &interest{description: key.description, file: file}
	i.watch = file.Queue().Watch(func(events uint32) { e.notice(i, events) })
	e.interests[key] = i
	return i
}

func (e *epoll) notice(i *interest, events uint32) {
	if i.disabled || events&(i.event.Events|always) == 0 {
		return
	}
	if !i.listed {
		i.listed, e.ready = true, append(e.ready, i)
	}
	e.queue.Notify(unix.POLLIN)
}

func waitEpoll(c *bridge.Call, timeout time.Duration) (int, error) {
	d, err := c.Files.Get(c.Int(0))
	if err != nil {
		return 0, err
	}
	e, ok := d.File.(*epoll)
	if !ok || c.Int(2) <= 0 {
		return 0, unix.EINVAL
	}
	events := e.collect(c.Int(2))
	if len(events) == 0 {
		return 0, wait(c, timeout, &e.queue)
	}
	return len(events), bridge.Store(c.Process, c.Args[1], events...)
}

// collect takes events. An interest that is level-triggered goes to the back of the list.
func (e *epoll) collect(most int) (found []unix.EpollEvent) {
	var again []*interest
	for len(e.ready) > 0 && len(found) < most {
		i := e.ready[0]
		e.ready, i.listed = e.ready[1:], false
		event := i.event
		event.Events = i.events()
		if event.Events == 0 {
			continue
		}
		found = append(found, event)
		if i.event.Events&unix.EPOLLONESHOT != 0 {
			i.disabled = true
		} else if i.event.Events&unix.EPOLLET == 0 {
			i.listed, again = true, append(again, i)
		}
	}
	e.ready = append(e.ready, again...)
	return found
}
