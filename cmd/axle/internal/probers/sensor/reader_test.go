package sensor

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

// reads is a kind of prober with one Reader.
type reads struct {
	probe.Kind
	reader Reader
}

func (k reads) Open(*probe.Env, *probe.Module) probe.Prober { return k.reader }

func TestProbeWaitsForItsTargetsEarlierRead(t *testing.T) {
	var begun atomic.Int32
	began, release := make(chan struct{}), make(chan struct{})
	module := &probe.Module{Kind: reads{reader: func(context.Context, string, *probe.Report) error {
		if begun.Add(1) == 1 {
			close(began)
			<-release
		}
		return nil
	}}}
	r := probetest.New(t, nil)
	target := r.NewTarget(probe.Request{Module: module, Target: "/slow", Timeout: time.Second})
	probetest.WantReason(t, r.Again(target), probe.Timeout, 0)
	<-began
	probetest.WantReason(t, r.Again(target), probe.Timeout, 0)
	if begun.Load() != 1 {
		t.Errorf("%d reads have begun, beside one that hangs", begun.Load()-1)
	}

	results := make(chan probe.Result, 1)
	r.On(func() {
		target.Start(func(result probe.Result) { results <- result })
		r.Loop.After(busyPoll/2, func() { close(release) })
	})
	probetest.WantReason(t, <-results, probe.None, 0)
}

func TestOptionalReadsThatAStallCutShortAreNoPartialPoll(t *testing.T) {
	for late, want := range map[time.Duration]error{0: nil, time.Second: errStalled} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			err := ReadOptional(ctx, func(ctx context.Context) error {
				<-ctx.Done()
				time.Sleep(late)
				return nil
			})
			if !errors.Is(err, want) || (ctx.Err() == nil) != (want == nil) {
				t.Errorf("%v late: got %v, and the poll's context has %v", late, err, ctx.Err())
			}
		})
	}
}
