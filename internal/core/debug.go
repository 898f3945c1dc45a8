package core

import (
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/axle/axle/wheel"
)

const debugVariable = "AXLE_DEBUG"

// debugger is what a loop keeps with Debug on.
type debugger struct {
	cache   siteCache
	timers  sites[wheel.ID]
	origins sites[*Hook]
	waits   sites[*Hook] // the latest of each coroutine
}

// sites says where things were made. Nothing tells it of their end, which would
// slow a loop without Debug, so it drops the dead whenever it has doubled.
type sites[K comparable] struct {
	of    map[K]*site
	alive int // at the last count
}

func (s *sites[K]) note(key K, at *site, lives func(K) bool) {
	if s.of == nil {
		s.of = map[K]*site{}
	}
	if len(s.of) > 2*s.alive+64 {
		maps.DeleteFunc(s.of, func(key K, _ *site) bool { return !lives(key) })
		s.alive = len(s.of)
	}
	s.of[key] = at
}

func (l *Loop) noteTimer(id wheel.ID) {
	if l.debug != nil {
		l.debug.timers.note(id, l.debug.cache.callSite(), l.isArmed)
	}
}

func (l *Loop) isArmed(id wheel.ID) bool {
	_, armed := l.timers.Deadline(id)
	return armed && id != l.firing
}

func (l *Loop) noteOrigin(h *Hook) {
	if l.debug != nil {
		l.debug.origins.note(h, l.debug.cache.callSite(), (*Hook).attached)
	}
}

// NoteWait records, with Debug on, where the coroutine of this hook is about to wait.
func (l *Loop) NoteWait(h *Hook) {
	if l.debug != nil {
		l.debug.noteWait(h)
	}
}

// noteWait stands apart so that NoteWait is inlined.
func (d *debugger) noteWait(h *Hook) { d.waits.note(h, d.cache.callSite(), (*Hook).attached) }

// CheckCaller panics, with Debug on, if the loop is running and the caller is not
// on it. Any goroutine may call it.
func (l *Loop) CheckCaller() {
	if l.debug != nil {
		l.checkCaller()
	}
}

func (l *Loop) checkCaller() {
	if l.OnLoop() || !l.Running() || resumedByHand() {
		return
	}
	panic("axle: a call from the wrong goroutine, while the loop runs on another: " + siteCache{}.callSite().String() +
		"; hand it to the loop with Post or Call")
}

// resumedByHand reports whether the caller is inside an iter.Pull or a coro.Set.
// Those run in the place of their resumer, who may well be the loop.
func resumedByHand() bool {
	var pcs [512]uintptr
	frames := symbolise(pcs[:runtime.Callers(0, pcs[:])])
	within := func(prefix string) bool {
		return slices.ContainsFunc(frames, func(f runtime.Frame) bool { return strings.HasPrefix(f.Function, prefix) })
	}
	return within("runtime.corostart") && !within(module+"/coro.(*Co).run")
}
