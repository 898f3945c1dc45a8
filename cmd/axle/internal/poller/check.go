package poller

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// ErrChecksFailed is Check's error when a target did not pass. The report says which.
var ErrChecksFailed = errors.New("not every check passed")

// CheckOptions configure Check.
type CheckOptions struct {
	File     string
	Engine   EngineOptions
	JSON     bool
	Verbose  bool // add transcripts
	Out      io.Writer
	Progress io.Writer // a terminal, or nil
}

// A finding is one line of the report. Its JSON form is kept for good.
type finding struct {
	Check      string   `json:"check"`
	Module     string   `json:"module"`
	Target     string   `json:"target"`
	Success    bool     `json:"success"`
	Reason     string   `json:"reason"`
	Step       uint16   `json:"step"`
	Seconds    float64  `json:"duration_seconds"`
	Condition  string   `json:"condition,omitempty"`
	Missing    []string `json:"conditions_without_value,omitempty"`
	Transcript []string `json:"transcript,omitempty"`

	result, why string // for the table
}

// Check runs every check once and reports. If ctx ends first, it reports the
// targets that have not answered as canceled. The engine's Logger must be set.
func Check(ctx context.Context, o CheckOptions) error {
	c, err := load(o.File, o.Engine)
	if err != nil {
		return err
	}
	if len(c.Checks) == 0 {
		return InputError{fmt.Errorf("%s has no checks, so there is nothing to run; to validate it, use --config.check", o.File)}
	}
	o.Engine.Once = true
	e, err := o.Engine.start(c)
	if err != nil {
		return err
	}
	awaitAnswers(ctx, e, o.Progress)
	if err := closeEngine(e); err != nil {
		return err
	}

	findings := make([]finding, 0, e.Table().Len())
	for entry := range e.Table().All() {
		findings = append(findings, newFinding(entry, o.Verbose))
	}
	out := bufio.NewWriter(o.Out)
	if o.JSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(findings)
	} else {
		err = writeTable(out, findings)
	}
	err = cmp.Or(err, out.Flush())
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	if err := missingTargets(e.Table()); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(f finding) bool { return !f.Success }) {
		return ErrChecksFailed
	}
	return nil
}

// missingTargets names the sources whose targets are not all in the report.
func missingTargets(table *engine.Table) (err error) {
	for _, c := range table.Checks {
		for _, s := range c.Sources {
			why := s.Problem
			if !s.Asked() {
				why = "stopped before it had answered"
			} else if s.Dropped.Count > 0 {
				why = fmt.Sprintf("%s dropped, such as %s", plural(s.Dropped.Count, "target"), s.Dropped.First)
			}
			if why != "" {
				err = errors.Join(err, fmt.Errorf("check %q, source %s: %s", c.Config.Name, s.Name, expo.Visible(why)))
			}
		}
	}
	return err
}

func awaitAnswers(ctx context.Context, e *engine.Engine, progress io.Writer) {
	const clearLine = "\r\x1b[K"
	var ticks <-chan time.Time
	if progress != nil {
		ticks = time.Tick(100 * time.Millisecond)
		defer fmt.Fprint(progress, clearLine)
	}
	for {
		select {
		case <-ticks:
			fmt.Fprintf(progress, "%s%d of %s answered", clearLine, e.Answered(), plural(e.Table().Len(), "target"))
		case <-e.Ready():
			return
		case <-e.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

func newFinding(r *engine.Entry, verbose bool) finding {
	f := finding{
		Check: r.Plan.Check, Module: r.Plan.Module.Name, Target: r.Name,
		Reason: probe.Canceled.String(), result: "SKIP", why: "stopped before it had answered",
	}
	state := r.State()
	o := cmp.Or(state.Last, state.Shortage)
	if o == nil {
		return f
	}
	f.Success, f.Reason, f.Step, f.Seconds, f.why = o.Passed(), o.Verdict().String(), o.Step, o.Duration.Seconds(), o.Why()
	f.Condition, f.Missing = o.Findings().Held, o.Findings().Missing
	if o.Passed() {
		f.result = "ok"
	} else if o.Verdict().OfTarget() {
		f.result = "FAIL"
	}
	if verbose {
		for kind, line := range o.Transcript.Lines() {
			f.Transcript = append(f.Transcript, fmt.Sprintf("%c %s", kind, line))
		}
	}
	return f
}

func writeTable(out io.Writer, findings []finding) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RESULT\tCHECK\tTARGET\tTIME\tREASON")
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.result]++
		reason := "-"
		switch {
		case f.Step > 0 && !f.Success:
			reason = fmt.Sprintf("%s at step %d: %s", f.Reason, f.Step, f.why)
		case !f.Success:
			reason = f.Reason + ": " + f.why
		case len(f.Missing) > 0:
			reason = "no value for " + strings.Join(f.Missing, ", ")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.1fms\t%s\n", f.result, expo.Visible(f.Check), expo.Visible(f.Target), f.Seconds*1000, expo.Visible(reason))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, f := range findings {
		if len(f.Transcript) > 0 {
			fmt.Fprintf(out, "\n%s:\n  %s\n", expo.Visible(f.Check+" "+f.Target), strings.Join(f.Transcript, "\n  "))
		}
	}
	fmt.Fprintf(out, "\n%d passed, %d failed", counts["ok"], counts["FAIL"])
	if n := counts["SKIP"]; n > 0 {
		fmt.Fprintf(out, ", %d not run", n)
	}
	_, err := fmt.Fprintln(out)
	return err
}
