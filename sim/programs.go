package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/axle/axle/internal/sim/program"
)

// programs is what a world knows of the processes of Exec.
type programs struct {
	live   []*Process
	failed []*Process // those that ended badly
	lacked []string   // what they asked for and the simulator does not have
	built  []*Program
}

const mostFailures, mostLacks = 5, 50

func (all *programs) add(p *Process) {
	all.live = append(all.live, p)
	if built := p.command.Program; !slices.Contains(all.built, built) {
		all.built = append(all.built, built)
	}
}

// programsOn returns the processes that run on a host.
func (w *World) programsOn(host string) []*Process {
	h := w.net.Find(host)
	return slices.DeleteFunc(slices.Clone(w.programs.live), func(p *Process) bool { return p.host != h })
}

func (p *Process) noteLack(what string) {
	all, line := &p.world.programs, p.command.Program.executable.Name+": "+what
	if len(all.lacked) < mostLacks && !slices.Contains(all.lacked, line) {
		all.lacked = append(all.lacked, line)
		p.host.Log("the simulator lacks " + what)
	}
}

func (p *Process) noteEnd(e program.End) {
	all := &p.world.programs
	p.ended, p.end, p.endedAt = true, e, p.world.net.Elapsed()
	all.live = slices.DeleteFunc(all.live, func(other *Process) bool { return other == p })
	if e.Err == nil {
		e.Err = p.world.coverage.add(p)
	}
	if e.Err != nil {
		p.world.t.Errorf("sim: %s: %v", p.name(), e.Err)
	} else if p.endedBadly() {
		all.failed = append(slices.DeleteFunc(all.failed, func(other *Process) bool { return other.waited }), p)
		if len(all.failed) <= mostFailures {
			p.history = p.world.net.History.Mark()
		}
	}
}

// The statuses with which Go's runtime ends a program.
const panicked, raced = 2, 66

// endedBadly allows any status after a signal that asks the program to end, except
// those of a panic and of a data race.
func (p *Process) endedBadly() bool {
	status := p.end.Status
	wasSent := func(signals ...syscall.Signal) bool {
		return slices.ContainsFunc(signals, func(s syscall.Signal) bool { return slices.Contains(p.sent, s) })
	}
	switch {
	case status == 0 || p.end.Power || p.command.MayFail || wasSent(syscall.Signal(status-128)):
		return false
	case status == panicked:
		return !wasSent(syscall.SIGQUIT, syscall.SIGABRT)
	}
	return status == raced || !wasSent(syscall.SIGTERM, syscall.SIGINT)
}

// judgePrograms fails the test for the bad ends whose status nobody has taken.
func (w *World) judgePrograms() {
	failed := slices.DeleteFunc(w.programs.failed, func(p *Process) bool { return p.waited })
	w.programs.failed = nil
	if len(failed) > 0 && failed[0].history != nil {
		w.net.History.Rewind(failed[0].history) // The report shows what led to the first, not what followed.
	}
	for _, p := range failed[:min(len(failed), mostFailures)] {
		w.t.Errorf("sim: %s ended with status %d at %.6fs. Its last output:\n%s", p.name(), p.end.Status, p.endedAt.Seconds(), lastWords(p.Output()))
	}
	if more := len(failed) - mostFailures; more > 0 {
		w.t.Errorf("sim: %d more programs ended badly", more)
	}
}

var runtimeReport = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)`)

// lastWords returns the last lines of an output. If the runtime has written a report,
// they begin shortly before that, since the stacks of other goroutines may be long.
func lastWords(output string) string {
	const before, most, longest = 10, 60, 500
	if output == "" {
		return "(none)"
	}
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	first := max(len(lines)-most/2, 0)
	for i, line := range slices.Backward(lines) {
		if runtimeReport.MatchString(line) {
			first = max(i-before, 0)
			break
		}
	}
	var text strings.Builder
	for _, line := range lines[first:min(first+most, len(lines))] {
		fmt.Fprintf(&text, "%.*s\n", longest, line)
	}
	return text.String()
}

// machines describes what the programs need in order to replay elsewhere.
func (all *programs) machines() (lines []string) {
	for _, p := range all.built {
		lines = append(lines, program.Machine(p.executable))
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}

// endPrograms ends those that still run.
func (w *World) endPrograms() {
	for _, p := range slices.Clone(w.programs.live) {
		p.process.PowerOff()
	}
}
