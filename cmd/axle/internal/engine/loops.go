package engine

import (
	"context"
	"log/slog"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/config"
)

// Loops are what an engine polls on. It runs them, and closes them in the end. An *axle.Group is one.
type Loops interface {
	Loops() []*axle.Loop
	Run(ctx context.Context) error
	Close() error
}

// LoopOptions returns the options that the engine's loops need.
func LoopOptions(logger *slog.Logger) axle.Options {
	return axle.Options{
		Tick: config.MinPeriod, Logger: logger,
		// A bug that one target provokes must not stop the other checks. If it
		// has left a run unfinished, eviction restarts that task.
		OnPanic: func(p *axle.PanicError) {
			logger.Error("Going on after a panic; please report it", "panic", p.Value, "stack", string(p.Stack))
		},
	}
}

// NewLoops returns n loops for an engine, or one for each of GOMAXPROCS if n is 0.
func NewLoops(n int, backend axle.Backend, logger *slog.Logger) (*axle.Group, error) {
	o := LoopOptions(logger)
	o.Backend = backend
	return axle.NewGroup(n, o)
}
