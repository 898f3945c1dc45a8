package fsm

import (
	"context"
	"log/slog"
)

// Trace logs every signal that reaches o or a descendant, present or future, to logger at the level Info. A nil logger
// ends the trace. Where traces overlap, the one nearest to the receiver is used.
//
// A record is written before the transition. Its attributes are "object" (a path), "state", "signal", "source" (a
// path, or empty) and "nesting", the number of the tree's transitions that the signal arrived inside. Call it on the
// loop.
func (o *Object) Trace(logger *slog.Logger) {
	t := o.tree
	if logger == nil || o.destroyed {
		delete(t.tracers, o)
		return
	}
	if t.tracers == nil {
		t.tracers = make(map[*Object]*slog.Logger)
	}
	t.tracers[o] = logger
}

func (o *Object) trace(s *signal, source *Object) {
	for traced := o; traced != nil; traced = traced.parent {
		if logger := o.tree.tracers[traced]; logger != nil {
			logger.LogAttrs(context.Background(), slog.LevelInfo, "fsm: signal",
				slog.String("object", o.Path()),
				slog.String("state", o.State()),
				slog.String("signal", s.name),
				slog.String("source", source.Path()),
				slog.Int("nesting", o.tree.nesting))
			return
		}
	}
}
