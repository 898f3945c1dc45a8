// Trackrecord finds published bugs again in released programs, and prints a table.
// Run it in examples/programs:
//
//	go run ./trackrecord [-limit 10m] [pattern]
//
// For each row whose name matches the pattern, it runs a test that fails by finding
// the bug. It then runs the same seeds against a control, which must pass them. The
// status is 1 if a bug is not found in time, or if a control fails.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A subject is a directory whose TestBug has the bugs as subtests, or is the only one.
type subject struct {
	directory string
	bugs      []string
}

var subjects = []subject{
	{"etcd", []string{"14370", "14685", "15220", "17529", "17780", "18089", "20221-progress"}},
	{"nats", []string{""}},
	{"goleveldb", []string{""}},
	{"bbolt", []string{""}},
}

var limit = flag.Duration("limit", 10*time.Minute, "how long to look for one bug")

func main() {
	log.SetFlags(0)
	flag.Parse()
	pattern, err := regexp.Compile(flag.Arg(0))
	if err == nil {
		err = printTable(pattern)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func printTable(pattern *regexp.Regexp) error {
	directory, err := os.MkdirTemp("", "trackrecord")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(directory) }() // It is temporary anyway.
	fmt.Println("| Bug | Seeds | Time | CPU time | Violation | Shrunk faults |\n|---|---|---|---|---|---|")
	var problems []error
	rows := 0
	for _, s := range subjects {
		var chosen []string
		for _, bug := range s.bugs {
			if pattern.MatchString(s.name(bug)) {
				chosen = append(chosen, bug)
			}
		}
		if len(chosen) > 0 {
			rows += len(chosen)
			problems = append(problems, s.printRows(filepath.Join(directory, s.directory), chosen))
		}
	}
	if rows == 0 {
		return fmt.Errorf("no row matches %q", pattern)
	}
	return errors.Join(problems...)
}

func (s subject) name(bug string) string { return strings.TrimSpace(s.directory + " " + bug) }

func (s subject) printRows(binary string, bugs []string) error {
	if out, err := exec.Command("go", "test", "-c", "-o", binary, "./"+s.directory).CombinedOutput(); err != nil {
		return fmt.Errorf("building the tests of %s: %w\n%s", s.directory, err, out)
	}
	var problems []error
	mostSeeds := 0
	for _, bug := range bugs {
		seeds, cells, err := s.find(binary, bug)
		if err != nil {
			cells = "not found | | | |"
			problems = append(problems, fmt.Errorf("%s: %w", s.name(bug), err))
		}
		fmt.Printf("| %s | %s |\n", s.name(bug), cells)
		mostSeeds = max(mostSeeds, seeds)
	}
	if mostSeeds > 0 {
		r := s.test(context.Background(), binary, "^TestControl$", fmt.Sprint("AXLE_SEEDS=1-", mostSeeds))
		verdict := "none"
		if r.err != nil {
			verdict = "THE CONTROL FAILS"
			problems = append(problems, fmt.Errorf("the control of %s: %w\n%s", s.directory, r.err, r.output))
		}
		fmt.Printf("| %s, control | %d | %s | %s | |\n", s.directory, mostSeeds, r.times(), verdict)
	}
	return errors.Join(problems...)
}

var (
	failedSeed = regexp.MustCompile(`sim: seed (\d+) failed`)
	violation  = regexp.MustCompile(`(?m)^\s+\w+\.go:\d+: violation: (.*)`)
	shrunk     = regexp.MustCompile(`It (?:fails with only|still needs) (\d+ of the \d+) faults of Chaos:((?:\n\s+[\d.]+s  #.*)*)`)
	faultEvent = regexp.MustCompile(`(?m)^\s+[\d.]+s  .* (crashes|is sent|stalls for|is partitioned|is blocked|has its connections reset)`)
	fault      = regexp.MustCompile(`#\d+ (.*)`)
)

// find returns how many seeds it took to find the bug, and the rest of its row.
func (s subject) find(binary, bug string) (seeds int, cells string, err error) {
	name := "^TestBug$"
	if bug != "" {
		name += "/^" + bug + "$"
	}
	s.test(context.Background(), binary, name, "AXLE_SEEDS=1", "AXLE_SHRINK=0") // so that compiling is not timed
	ctx, cancel := context.WithTimeout(context.Background(), *limit)
	defer cancel()
	search := s.test(ctx, binary, name, "AXLE_SHRINK=0", "AXLE_JOBS=1") // so that the first seed to fail is the lowest
	seed, found := failedSeed.FindStringSubmatch(search.output), violation.FindAllStringSubmatch(search.output, -1)
	if seed == nil || found == nil || strings.Contains(search.output, "does not replay") {
		return 0, "", fmt.Errorf("no violation that replays was found in %v:\n%s", search.wall.Round(time.Second), search.output[max(len(search.output)-4000, 0):])
	}
	seeds, err = strconv.Atoi(seed[1])
	faults := describeFaults(s.test(context.Background(), binary, name, "AXLE_SEED="+seed[1]).output)
	return seeds, fmt.Sprintf("%d | %s | %s | %s", seeds, search.times(), found[len(found)-1][1], faults), err
}

func describeFaults(report string) string {
	parts := shrunk.FindStringSubmatch(report)
	switch {
	case parts != nil:
	case failedSeed.MatchString(report) && !faultEvent.MatchString(report):
		return "none before the violation"
	default:
		return "not shrunk"
	}
	var faults []string
	for _, f := range fault.FindAllStringSubmatch(parts[2], -1) {
		faults = append(faults, f[1])
	}
	count := parts[1]
	if strings.Contains(report, "Fewer may do") {
		count += ", when $AXLE_SHRINK ran out"
	}
	return count + ": " + cmp.Or(strings.Join(faults, "; "), "none")
}

// result is that of one run of a test binary.
type result struct {
	output    string
	err       error
	wall, cpu time.Duration
}

func (r result) times() string {
	return fmt.Sprintf("%.0f s | %.0f s", r.wall.Seconds(), r.cpu.Seconds())
}

func (s subject) test(ctx context.Context, binary, pattern string, env ...string) result {
	cmd := exec.CommandContext(ctx, binary, "-test.v", "-test.run", pattern)
	cmd.Dir, cmd.Env = s.directory, append(append(os.Environ(), "FIND_BUGS=1"), env...)
	began := time.Now()
	out, err := cmd.CombinedOutput()
	r := result{output: string(out), err: err, wall: time.Since(began)}
	if cmd.ProcessState != nil {
		r.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	if err == nil && !strings.Contains(r.output, "--- PASS") {
		r.err = errors.New("the test was skipped")
	}
	return r
}
