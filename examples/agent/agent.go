package main

import (
	"context"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/disk"
	"github.com/axle/axle/sched"
)

// timeout bounds one poll of a device.
const timeout = time.Second

// agent lives on one loop, so nothing in it needs a lock.
type agent struct {
	loop      *axle.Loop
	scheduler *sched.Scheduler
	lane      *axle.Lane // for all that touches the disk, in order
	store     *store
	stored    func(reading)
	err       error // why it stopped the loop

	// What follows is made anew from each version of the settings.
	settings settings
	tasks    []sched.ID
	buses    []*bus
	names    map[string]bool
}

// start sets an agent up on a loop, real or simulated. It calls stored with each
// reading that is safe on the disk.
func start(loop *axle.Loop, files disk.FS, stored func(reading)) (a *agent, err error) {
	a = &agent{loop: loop, store: &store{files: files}, stored: stored}
	a.lane, err = axle.NewLane(loop, axle.LaneOptions{})
	if err != nil {
		return nil, err
	}
	a.scheduler, err = sched.New(sched.Options{Loop: loop, OnFailure: func(i sched.Info) { a.warn(i.Name, i.LastErr) }})
	if err != nil {
		return nil, err
	}
	if _, err := a.scheduler.Add(sched.Task{Name: "archive", Schedule: nightly{}, Func: a.archive}); err != nil {
		return nil, err
	}
	loop.OnSignal(func(os.Signal) { a.load() }, syscall.SIGHUP)
	a.load()
	return a, nil
}

func (a *agent) warn(what string, err error) {
	if err != nil {
		slog.Warn(what, "err", err)
	}
}

// load reads the settings. Bad ones stop an agent that has none yet.
func (a *agent) load() {
	_, err := axle.OffloadIn(a.lane,
		func(context.Context) (settings, error) { return readSettings(a.store.files) },
		func(s settings, err error) {
			switch {
			case err == nil:
				a.apply(s)
			case a.names == nil:
				a.err = err
				a.loop.Stop()
			default:
				a.warn("the old settings stay", err)
			}
		})
	a.warn("the old settings stay", err)
}

func (a *agent) apply(s settings) {
	for _, id := range a.tasks {
		a.scheduler.Cancel(id)
	}
	for _, b := range a.buses {
		b.close()
	}
	a.settings, a.tasks, a.buses, a.names = s, nil, nil, map[string]bool{}
	for _, d := range s.Devices {
		a.watch(d)
	}
	if s.Group.IsValid() {
		a.every(10*s.period(), "discovery", a.discover)
	}
}

func (a *agent) every(period time.Duration, name string, fn func(*coro.Co) error) {
	id, err := a.scheduler.Add(sched.Task{Name: name, Period: period, SkipMissed: true, Func: sched.Coroutine(fn)})
	a.warn(name, err)
	a.tasks = append(a.tasks, id)
}

// watch starts polling a device.
func (a *agent) watch(d device) {
	read := func(c *coro.Co) (int, error) { return runCommand(c, d.Command) }
	if len(d.Command) == 0 {
		b := a.busOf(d)
		read = func(c *coro.Co) (int, error) { return b.read(c, d.Unit) }
	}
	a.names[d.Name] = true
	a.every(a.settings.period(), d.Name, func(c *coro.Co) error {
		value, err := read(c)
		if err != nil {
			return err
		}
		return a.record(reading{Time: a.loop.Now(), Device: d.Name, Value: value})
	})
}

// busOf returns the connection that a device shares with others at its address.
func (a *agent) busOf(d device) *bus {
	for _, b := range a.buses {
		if b.network == d.Network && b.address == d.Address {
			return b
		}
	}
	b := newBus(d)
	a.buses = append(a.buses, b)
	return b
}

// record fails only if the disk is so far behind that the lane is full.
func (a *agent) record(r reading) error {
	_, err := axle.OffloadIn(a.lane,
		func(context.Context) (reading, error) { return r, a.store.append(r) },
		func(r reading, err error) {
			if err != nil {
				a.warn("a reading was not stored", err)
				return
			}
			a.stored(r)
		})
	return err
}

// nightly is a schedule for 03:00 by the local clock.
type nightly struct{}

func (nightly) Next(after time.Time) time.Time {
	year, month, day := after.Date()
	if today := time.Date(year, month, day, 3, 0, 0, 0, after.Location()); today.After(after) {
		return today
	}
	return time.Date(year, month, day+1, 3, 0, 0, 0, after.Location())
}

// archive ends its run at once, so that a slow disk cannot have the task evicted.
func (a *agent) archive(r sched.Run) {
	day := a.loop.Now().Format(time.DateOnly)
	_, err := axle.OffloadIn(a.lane,
		func(context.Context) (struct{}, error) { return struct{}{}, a.store.archive(day) },
		func(_ struct{}, err error) { a.warn("the log was not archived", err) })
	r.Done(err)
}
