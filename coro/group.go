package coro

import (
	"context"

	"github.com/axle/axle"
)

// Group is a set of coroutines that end together; [WithGroup] makes one. It is for the goroutine and the coroutines of
// its loop.
type Group struct {
	owner    *Co
	outer    *Group // the group that the owner was in before
	children []*Co  // those that have not ended
	err      error
	over     bool
}

// WithGroup calls fn with a new group, and returns once fn and every coroutine of the group have ended, so that none
// outlives the call, even if fn panics. Only c itself may call it.
//
// The first error, from a child or from fn, is the result. It cancels the other children, and ends the waits in fn. A
// child's panic counts as an error, an *axle.PanicError; one that comes after the first error is treated as a panic in
// any callback. If c is cancelled or passes a deadline, the children are cancelled with that cause once fn has
// returned, and WithGroup still waits for them.
func WithGroup(c *Co, fn func(g *Group) error) (err error) {
	refuseNil(fn == nil, "WithGroup")
	if err := c.beginWait(); err != nil {
		return err
	}
	g := &Group{owner: c, outer: c.scope}
	c.scope = g
	result := context.Canceled // stands if fn does not return
	defer func() {
		c.scope = g.outer
		g.fail(result)
		g.wait()
		err = g.err
	}()
	result = fn(g)
	return nil
}

// Spawn starts fn as a child of the group, like the function [Spawn]. Children may start more children. After the
// group's first error a child starts out cancelled. Cancelling one child fails the whole group, if that child returns
// the cause. Spawn panics once WithGroup has returned. Call it on the loop.
func (g *Group) Spawn(fn func(c *Co) error) *Co {
	if g.owner == nil {
		panic("coro: Spawn on a group that WithGroup did not make")
	}
	if g.over {
		panic("coro: Spawn on a group that has ended")
	}
	child := Spawn(g.owner.Loop(), fn)
	if child.phase == finished {
		g.fail(axle.ErrClosed)
		return child
	}
	child.parent, child.index = g, len(g.children)
	g.children = append(g.children, child)
	if g.err != nil {
		child.Cancel(g.err)
	}
	return child
}

// wait parks the owner until the children have ended. A cause does not end this wait, but passes to the children.
func (g *Group) wait() {
	for len(g.children) > 0 {
		g.fail(g.owner.cause())
		g.owner.park()
	}
	g.over = true
}

func (g *Group) fail(err error) {
	if err == nil || g.err != nil {
		return
	}
	g.err = err
	for _, child := range g.children {
		child.Cancel(err)
	}
	g.owner.wakeNextTurn()
}

// childEnded removes a child, and reports whether the group has dealt with its result.
func (g *Group) childEnded(child *Co) bool {
	last := len(g.children) - 1
	moved := g.children[last]
	g.children[child.index], moved.index = moved, child.index
	g.children[last] = nil
	g.children = g.children[:last]

	dealtWith := g.err == nil || child.routine.panicked == nil
	g.fail(child.err)
	switch {
	case last > 0:
	case child.loop.Closing():
		g.owner.wake() // A closing loop has only so many turns left, and groups may nest deeper than that.
	default:
		g.owner.wakeNextTurn()
	}
	return dealtWith
}
