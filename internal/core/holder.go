package core

import (
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// The stack of the code that holds a loop comes from the goroutine profile, which
// unlike runtime.Stack lets the program run on. The profile does not identify
// goroutines, so Run gives its own a label, which the loop's coroutines inherit.
const labelKey = "axle.loop"

var loopsLabelled atomic.Uint64

// label is a loop's profiler label.
type label struct {
	value string
	alone context.Context // has this label and no other; kept so that Run does not allocate
}

func newLabel() label {
	value := strconv.FormatUint(loopsLabelled.Add(1), 10)
	return label{value, pprof.WithLabels(context.Background(), pprof.Labels(labelKey, value))}
}

// apply gives the calling goroutine the labels of ctx, and this one.
func (b label) apply(ctx context.Context) {
	labelled := b.alone
	pprof.ForLabels(ctx, func(_, _ string) bool {
		labelled = pprof.WithLabels(ctx, pprof.Labels(labelKey, b.value))
		return false
	})
	pprof.SetGoroutineLabels(labelled)
}

// holderStack returns the stack of the callback or coroutine that runs now, or ""
// if it finds none. Any goroutine may call it.
func (l *Loop) holderStack() string {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // A Builder takes every write.
	_, records, _ := strings.Cut(profile.String(), "\n")

	// The label is missing during Close, and if a callback has set labels of its own.
	var ours, unlabelled []string
	own := fmt.Sprintf("%q:%q", labelKey, l.label.value)
	for record := range strings.SplitSeq(records, "\n\n") {
		frames := framesOf(record)
		switch inner, ok := insideTurn(frames); {
		case !ok:
		case strings.Contains(record, own):
			ours = append(ours, inner)
		case !strings.Contains(record, strconv.Quote(labelKey)) && len(frames) < deepStack:
			unlabelled = append(unlabelled, inner)
		}
	}
	if ours == nil {
		ours = unlabelled
	}
	return strings.Join(ours, "\n")
}

// framesOf reads a record of the profile, which begins "count @ 0xpc 0xpc ...".
func framesOf(record string) []runtime.Frame {
	head, _, _ := strings.Cut(record, "\n")
	_, addresses, _ := strings.Cut(head, "@")
	var pcs []uintptr
	for address := range strings.FieldsSeq(addresses) {
		if pc, err := strconv.ParseUint(address, 0, 64); err == nil {
			pcs = append(pcs, uintptr(pc))
		}
	}
	return symbolise(pcs)
}

// deepStack is the depth from which the profile may have cut off a stack's end.
const deepStack = 120

// insideTurn prints the part of a stack that a turn or a coroutine has called. It
// reports false for any other stack, and for one that has switched to another.
func insideTurn(frames []runtime.Frame) (string, bool) {
	end := slices.IndexFunc(frames, beginsLoopWork)
	if end < 0 && len(frames) >= deepStack {
		end = len(frames)
	}
	if end < 0 || frames[0].Function == "runtime.coroswitch" {
		return "", false
	}
	var text strings.Builder
	for _, f := range frames[:end] {
		if text.Len() > 0 || !strings.HasPrefix(f.Function, "runtime.") {
			fmt.Fprintf(&text, "%s\n\t%s:%d\n", f.Function, f.File, f.Line)
		}
	}
	return text.String(), text.Len() > 0
}
