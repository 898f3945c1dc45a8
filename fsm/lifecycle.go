package fsm

import "errors"

var (
	errRunning    = errors.New("already started")
	errNotRunning = errors.New("not started")
	errPlaying    = errors.New("already playing")
	errNotPlaying = errors.New("not playing")
)

// Start starts o and calls its class's OnStart. The parent need not have started. Starting twice is an error. Call it
// on the loop.
func (o *Object) Start() error {
	switch {
	case o.dying:
		return o.failure("start", ErrDestroyed)
	case o.running:
		return o.failure("start", errRunning)
	}
	o.running = true
	err := o.table.onStart(o.self)
	if err != nil {
		o.running, o.playing = false, false
	}
	return o.failure("start", err)
}

// Stop pauses o if it is playing, then stops it and calls its class's OnStop. Stopping twice is an error. Call it on
// the loop.
func (o *Object) Stop() error {
	switch {
	case o.destroyed:
		return o.failure("stop", ErrDestroyed)
	case !o.running:
		return o.failure("stop", errNotRunning)
	}
	var err error
	if o.playing {
		err = o.Pause()
	}
	if !o.running { // OnPause has stopped it.
		return err
	}
	o.running, o.playing = false, false
	return errors.Join(err, o.failure("stop", o.table.onStop(o.self)))
}

// Play starts o if need be, then sets it playing and calls its class's OnPlay. What playing means is up to the class:
// signals arrive either way. Playing twice is an error. Call it on the loop.
func (o *Object) Play() error {
	switch {
	case o.dying:
		return o.failure("play", ErrDestroyed)
	case o.playing:
		return o.failure("play", errPlaying)
	}
	if !o.running {
		// OnStart may itself play the object, or stop it.
		if err := o.Start(); err != nil || o.playing {
			return err
		}
		if !o.running {
			return o.failure("play", errNotRunning)
		}
	}
	o.playing = true
	err := o.table.onPlay(o.self)
	if err != nil {
		o.playing = false
	}
	return o.failure("play", err)
}

// Pause ends o's playing and calls its class's OnPause. It is an error if o is not playing. Call it on the loop.
func (o *Object) Pause() error {
	switch {
	case o.destroyed:
		return o.failure("pause", ErrDestroyed)
	case !o.playing:
		return o.failure("pause", errNotPlaying)
	}
	o.playing = false
	return o.failure("pause", o.table.onPause(o.self))
}

// StartTree starts o and its descendants, parents first and oldest first. It passes over those that are running, goes
// on after an error, and returns all the errors. Call it on the loop.
func (o *Object) StartTree() error {
	if o.dying {
		return o.failure("start", ErrDestroyed)
	}
	return o.walk(func(o *Object) error {
		if o.running {
			return nil
		}
		return o.Start()
	})
}

// StopTree stops o and its descendants, parents first and oldest first. It passes over those that are not running, goes
// on after an error, and returns all the errors. Call it on the loop.
func (o *Object) StopTree() error {
	if o.destroyed {
		return o.failure("stop", ErrDestroyed)
	}
	return o.walk((*Object).stopIfRunning)
}

func (o *Object) stopIfRunning() error {
	if !o.running {
		return nil
	}
	return o.Stop()
}

// walk visits o and then its descendants. A visit may add or destroy objects.
func (o *Object) walk(visit func(*Object) error) error {
	errs := appendError(nil, visit(o))
	for _, child := range o.Children() {
		if !child.dying {
			errs = appendError(errs, child.walk(visit))
		}
	}
	return errors.Join(errs...)
}

// Destroy ends o for good. It pauses and stops o, drops the posts to it and its subscriptions in both directions,
// destroys its children, oldest first, and last calls its class's OnDestroy. An object that is still connected after
// it has stopped publishes [Closed] with [ErrDestroyed], so that no job of a [Task] is left waiting for it. If it is
// destroyed while it publishes Closed, the subscribers that have yet to hear get the same.
//
// Destroy goes on after an error or a panic in a hook, and returns all the errors. It is safe inside o's own action or
// hook, and does nothing the second time. Its cost does not depend on how many siblings o has. Call it on the loop.
func (o *Object) Destroy() (err error) {
	if o.dying {
		return nil
	}
	o.dying = true
	if o.parent != nil {
		o.parent.children.Remove(o, siblingLinks)
	}
	// The steps are deferred, and so listed last first, because a hook that panics must not leave it half alive.
	defer o.step(&err, (*Object).callOnDestroy)
	defer o.step(&err, (*Object).destroyChildren)
	defer o.disconnect()
	defer o.step(&err, (*Object).announceClosed)
	defer o.step(&err, (*Object).stopIfRunning)
	if o.playing {
		return o.Pause()
	}
	return nil
}

func (o *Object) step(err *error, do func(*Object) error) {
	if failed := do(o); failed != nil {
		*err = errors.Join(*err, failed)
	}
}

// announceClosed publishes Closed for the subscribers that have not yet had it.
func (o *Object) announceClosed() error {
	if o.connected && o.table.declares(Closed.id) {
		return Closed.Publish(o, ErrDestroyed)
	}
	if o.subscribers.First == nil {
		return nil
	}
	var errs []error
	for _, c := range o.tree.cursors {
		if c.signal == Closed.id && c.next != nil && c.next.publisher == o {
			errs = appendError(errs, Closed.notifyRest(c, o, ErrDestroyed))
		}
	}
	return errors.Join(errs...)
}

// disconnect marks o as destroyed, and ends its subscriptions in both directions.
func (o *Object) disconnect() {
	o.destroyed, o.running, o.playing, o.connected = true, false, false, false
	for o.subscribers.First != nil {
		o.subscribers.First.cancel()
	}
	for o.subscriptions.First != nil {
		o.subscriptions.First.cancel()
	}
}

func (o *Object) destroyChildren() error {
	defer func() {
		if o.children.First != nil { // A child's hook has panicked, so there is no caller to return to.
			logError(o, o.destroyChildren())
		}
	}()
	var errs []error
	for o.children.First != nil {
		errs = appendError(errs, o.children.First.Destroy())
	}
	return errors.Join(errs...)
}

func (o *Object) callOnDestroy() error {
	delete(o.tree.tracers, o)
	return o.failure("destroy", o.table.onDestroy(o.self))
}

func appendError(errs []error, err error) []error {
	if err == nil {
		return errs
	}
	return append(errs, err)
}
