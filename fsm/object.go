package fsm

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/core"
	"github.com/axle/axle/internal/list"
)

// Object is a state machine with a place in a tree. It receives signals from its creation until it is destroyed,
// whether or not it has started or is playing. Make one with [New] or [NewRoot]. Its methods are for the loop's
// goroutine.
type Object struct {
	_ [0]func()

	tree  *tree
	table *table
	self  any // the *T of its class
	name  string

	parent   *Object
	children list.List[Object]
	siblings list.Links[Object]

	subscribers   list.List[subscription] // who hears this object, in the order they subscribed
	subscriptions list.List[subscription] // whom this object hears

	state stateIndex

	running, playing, connected bool
	dying, destroyed            bool // Destroy has begun; it has stopped the object
}

// tree is what the objects under one root share.
type tree struct {
	loop    *core.Loop
	posts   postQueue
	nesting int       // deliveries in progress
	cursors []*cursor // publications in progress; spare ones lie beyond the length
	tracers map[*Object]*slog.Logger
}

func siblingLinks(o *Object) *list.Links[Object] { return &o.siblings }

// NewRoot returns the root of a new tree on l. A root has one state, "root", handles nothing and never changes.
// Closing the loop does not destroy the tree: call [Object.Destroy] first if its hooks should run. It panics if l is
// nil. Call it on the loop.
func NewRoot(l *axle.Loop, name string) *Object {
	if l == nil {
		panic("fsm: NewRoot with a nil loop")
	}
	t := &tree{loop: (*core.Loop)(l)}
	t.posts.onTurn = t.deliverPost
	rootTable, _ := rootClass.checked() // It is sound.
	return &Object{tree: t, table: rootTable, name: name}
}

var rootClass = &Class[struct{}]{Name: "Root", States: []State[struct{}]{{Name: "root"}}}

// New adds an object of the given class as parent's youngest child. It is in the class's first state, and not started.
// self is what its actions and hooks receive. The name is for paths, and need not be unique.
//
// A class is checked when first used. An unknown next state, or a signal handled twice in one state, is an error that
// names the state and the signal. Call it on the loop.
func New[T any](parent *Object, name string, class *Class[T], self *T) (*Object, error) {
	switch {
	case parent == nil:
		return nil, fmt.Errorf("fsm: object %q has no parent", name)
	case class == nil:
		return nil, fmt.Errorf("fsm: object %q has no class", name)
	case parent.dying:
		return nil, parent.failure(fmt.Sprintf("add child %q", name), ErrDestroyed)
	}
	t, err := class.checked()
	if err != nil {
		return nil, err
	}
	o := &Object{tree: parent.tree, table: t, self: self, name: name, parent: parent}
	parent.children.Push(o, siblingLinks)
	return o, nil
}

// Name returns the name that o was made with. Call it on the loop.
func (o *Object) Name() string { return o.name }

// Path returns the names from the root down to o, joined by slashes. Call it on the loop.
func (o *Object) Path() string {
	var names []string
	for ; o != nil; o = o.parent {
		names = append(names, o.name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/")
}

// Parent returns the object that o was made under, or nil for a root. Call it on the loop.
func (o *Object) Parent() *Object { return o.parent }

// Children returns a new slice of o's children, oldest first. Call it on the loop.
func (o *Object) Children() []*Object {
	var children []*Object
	for child := o.children.First; child != nil; child = child.siblings.Next {
		children = append(children, child)
	}
	return children
}

// Loop returns the loop of o's tree. Any goroutine may call it.
func (o *Object) Loop() *axle.Loop { return (*axle.Loop)(o.tree.loop) }

// Logger returns the loop's logger, with o's path as the attribute "object". Call it on the loop.
func (o *Object) Logger() *slog.Logger { return o.tree.loop.Logger().With("object", o.Path()) }

// State returns the name of o's current state. Call it on the loop.
func (o *Object) State() string { return o.table.states[o.state].name }

// Running reports whether o has started and not stopped since. Call it on the loop.
func (o *Object) Running() bool { return o.running }

// Playing reports whether o is playing and has not paused since. Call it on the loop.
func (o *Object) Playing() bool { return o.playing }

// Destroyed reports whether o has been destroyed. Call it on the loop.
func (o *Object) Destroyed() bool { return o.destroyed }

// Connected is true from the moment that o publishes [Opened] until it publishes [Closed] or is destroyed. Call it on
// the loop.
func (o *Object) Connected() bool { return o.connected }
