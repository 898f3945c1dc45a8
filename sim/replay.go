package sim

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
)

const noFaults = "none"

// replay names one run.
type replay struct {
	test    string
	seed    uint64
	without omissions
	selection
}

// selection is what $AXLE_FAULTS holds, such as "3,7" or "3,7@2".
type selection struct {
	faults []int // those of Chaos, by number; nil for all
	// variant, unless 0, draws all random numbers anew but those of Chaos.
	variant uint64
}

func (s selection) String() string {
	numbers := make([]string, len(s.faults))
	for i, n := range s.faults {
		numbers[i] = strconv.Itoa(n)
	}
	text := cmp.Or(strings.Join(numbers, ","), noFaults)
	if s.variant != 0 {
		text += fmt.Sprint("@", s.variant)
	}
	return text
}

// omissions are what $AXLE_WITHOUT takes out of Chaos, to show what it adds to a search.
type omissions struct{ aim, variety bool }

func (o omissions) String() string {
	var names []string
	if o.aim {
		names = append(names, "aim")
	}
	if o.variety {
		names = append(names, "variety")
	}
	return strings.Join(names, ",")
}

func parseOmissions(text string) (o omissions, ok bool) {
	for name := range strings.SplitSeq(text, ",") {
		switch strings.TrimSpace(name) {
		case "aim":
			o.aim = true
		case "variety":
			o.variety = true
		default:
			return o, false
		}
	}
	return o, true
}

// worldSeed seeds everything but Chaos.
func (r replay) worldSeed() uint64 { return r.seed + r.variant<<48 }

// verdict starts every report of the run's failure.
func (r replay) verdict() string { return fmt.Sprintf("sim: seed %d failed.", r.seed) }

// pattern selects the test, for the flag -run.
func (r replay) pattern() string {
	levels := strings.Split(r.test, "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	return strings.Join(levels, "/")
}

func (r replay) environment() []string {
	env := []string{fmt.Sprint(seedVariable, "=", r.seed)}
	if r.without != (omissions{}) {
		env = append(env, withoutVariable+"="+r.without.String())
	}
	if r.faults == nil {
		return env
	}
	return append(env, faultsVariable+"="+r.selection.String())
}

// String returns the command, for a shell.
func (r replay) String() string {
	tool, target := "go test", "."
	if Exact() {
		tool = simtestCommand
	}
	if path, ok := strings.CutSuffix(buildInfo().Path, ".test"); ok {
		target = path
	}
	pattern := strings.ReplaceAll(r.pattern(), "'", `'\''`)
	return fmt.Sprintf("%s %s -run '%s' %s", strings.Join(r.environment(), " "), tool, pattern, target)
}

func parseSelection(text string) (selection, bool) {
	list, after, _ := strings.Cut(text, "@")
	variant, err := strconv.ParseUint(cmp.Or(after, "0"), 10, 16)
	s := selection{faults: []int{}, variant: variant}
	if err != nil || list == noFaults {
		return s, err == nil
	}
	for field := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 1 {
			return s, false
		}
		s.faults = append(s.faults, n)
	}
	return s, true
}

var buildInfo = sync.OnceValue(func() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
})

func mainModule() string { return cmp.Or(buildInfo().Main.Path, "command-line-arguments") }
