package fsm

import "errors"

var (
	errRunning    = errors.New("already started")
	errNotRunning = errors.New("not started")
	errPlaying    = errors.New("already playing")
	errNotPlaying = errors.New("not playing")
)

// Start starts o and calls its class's OnStart. The parent need not have started. Starting twice is an error.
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

// Stop pauses o if it is playing, then stops it and calls its class's OnStop. Stopping twice is an error.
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
// signals arrive either way. Playing twice is an error.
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

// Pause ends o's playing and calls its class's OnPause. It is an error if o is not playing.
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
// on after an error, and returns all the errors.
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
// on after an error, and returns all the errors.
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
// it has stopped publishes [Closed] with [ErrDestroyed], so that no [Task] is left waiting for it.
//
// Destroy goes on after an error from a hook, and returns all of them. It is safe inside o's own action or hook, and
// does nothing the second time. Its cost does not depend on how many siblings o has.
func (o *Object) Destroy() (err error) {
	if o.dying {
		return nil
	}
	o.dying = true
	if o.parent != nil {
		o.parent.children.remove(o, siblingLinks)
	}
	defer func() { err = errors.Join(err, o.dismantle()) }() // A hook that panics must not leave it half alive.
	err = o.stopIfRunning()
	if o.connected && o.table.declares(Closed.id) {
		err = errors.Join(err, Closed.Publish(o, ErrDestroyed))
	}
	return err
}

func (o *Object) dismantle() error {
	o.destroyed, o.running, o.playing, o.connected = true, false, false, false
	for o.subscribers.first != nil {
		o.subscribers.first.cancel()
	}
	for o.subscriptions.first != nil {
		o.subscriptions.first.cancel()
	}
	var errs []error
	for o.children.first != nil {
		errs = appendError(errs, o.children.first.Destroy())
	}
	delete(o.tree.tracers, o)
	return errors.Join(appendError(errs, o.failure("destroy", o.table.onDestroy(o.self)))...)
}

func appendError(errs []error, err error) []error {
	if err == nil {
		return errs
	}
	return append(errs, err)
}
