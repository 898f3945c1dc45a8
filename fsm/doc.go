// Package fsm builds a program out of state machines that live in a tree on one loop.
//
// A [Class] is a table: for each state, the signals that it handles, the action to run and the state that follows. An
// [Object] is one instance of a class. Objects talk in typed signals: [Signal.Send] runs the receiver's action now,
// [Signal.Post] on the next turn, and [Signal.Publish] runs it for everyone who has subscribed.
//
// Four classes come ready, written on the same API as any other: [Timer], [Task], [Counter] and [Link]. Each has a
// constructor, and its zero value is not usable. Play and Pause mean nothing to them.
//
// Pick objects for things that live long and may hear any event at any time, such as a connection's health or a
// supervisor. A dialogue that goes from top to bottom reads better as a coroutine; see package coro.
//
// Unless it says otherwise, everything here is for the goroutine of the tree's loop or, while that loop is not running,
// the goroutine that owns it. An action must not block.
package fsm
