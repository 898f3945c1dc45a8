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
	test   string
	seed   uint64
	faults []int // those of Chaos, by number; nil for all
}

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
	if r.faults == nil {
		return env
	}
	numbers := make([]string, len(r.faults))
	for i, n := range r.faults {
		numbers[i] = strconv.Itoa(n)
	}
	return append(env, faultsVariable+"="+cmp.Or(strings.Join(numbers, ","), noFaults))
}

// String returns the command, for a shell.
func (r replay) String() string {
	tool, target := "go test", "."
	if Exact() {
		tool = "go run github.com/axle/axle/cmd/simtest"
	}
	if path, ok := strings.CutSuffix(buildInfo().Path, ".test"); ok {
		target = path
	}
	pattern := strings.ReplaceAll(r.pattern(), "'", `'\''`)
	return fmt.Sprintf("%s %s -run '%s' %s", strings.Join(r.environment(), " "), tool, pattern, target)
}

func parseFaults(text string) ([]int, error) {
	switch text {
	case "":
		return nil, nil
	case noFaults:
		return []int{}, nil
	}
	var numbers []int
	for field := range strings.SplitSeq(text, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || n < 1 {
			return nil, fmt.Errorf("sim: $%s is %q; it must be numbers of faults, such as 3,7, or %s", faultsVariable, text, noFaults)
		}
		numbers = append(numbers, n)
	}
	return numbers, nil
}

var buildInfo = sync.OnceValue(func() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
})

// mainModule returns how the names of the tested module's functions begin.
func mainModule() string {
	path := cmp.Or(buildInfo().Main.Path, "command-line-arguments")
	last := strings.LastIndex(path, "/") + 1
	name, _, _ := strings.Cut(path[last:], ".") // The linker may escape a dot there.
	return path[:last] + name
}
