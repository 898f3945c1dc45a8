package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	seedVariable     = "AXLE_SEED"
	seedsVariable    = "AXLE_SEEDS"
	jobsVariable     = "AXLE_JOBS"
	verifyVariable   = "AXLE_VERIFY"
	faultsVariable   = "AXLE_FAULTS"
	shrinkVariable   = "AXLE_SHRINK"
	withoutVariable  = "AXLE_WITHOUT"
	timelineVariable = "AXLE_TIMELINE"
	stopVariable     = "AXLE_STOP"
	modulesVariable  = "AXLE_MODULES" // set by simtest
)

const mostJobs = 1024

// settings are a sweep's options, after the environment has had its say.
type settings struct {
	seeds     seedRange
	isReplay  bool // $AXLE_SEED names the one seed
	only      selection
	without   omissions
	jobs      int
	verify    bool
	shrinkFor time.Duration
	stopAt    stopPoint
}

// seedRange is Count seeds, from First on and Step apart.
type seedRange struct{ First, Count, Step uint64 }

func oneSeed(seed uint64) seedRange { return seedRange{seed, 1, 1} }

func (r seedRange) at(i uint64) uint64 { return r.First + i*r.Step }

// share deals the seeds out in turn, and returns those of one job.
func (r seedRange) share(job, jobs uint64) seedRange {
	return seedRange{r.at(job), (r.Count - job + jobs - 1) / jobs, r.Step * jobs}
}

func readSettings(o Options) (settings, error) {
	if o.Runs < 0 {
		return settings{}, fmt.Errorf("sim: Runs is %d; it must not be negative", o.Runs)
	}
	first := cmp.Or(o.Seed, 1+rand.Uint64N(1e12)) // short enough to read out
	s := settings{
		seeds: seedRange{first, uint64(max(o.Runs, 1)), 1}, isReplay: os.Getenv(seedVariable) != "",
		jobs: 1, shrinkFor: 2 * time.Minute,
	}
	err := errors.Join(
		readVariable(&s.seeds, seedsVariable, parseSeeds, "a first and a last seed, such as 1000-2000"),
		readVariable(&s.seeds, seedVariable, parseSeed, "a seed as a failed test prints it"),
		readVariable(&s.only, faultsVariable, parseSelection, "as a failed test prints it, such as 3,7 or "+noFaults),
		readVariable(&s.without, withoutVariable, parseOmissions, "aim, variety or aim,variety"),
		readVariable(&s.jobs, jobsVariable, parseJobs, fmt.Sprint("a number of processes from 1 to ", mostJobs)),
		readVariable(&s.verify, verifyVariable, parseSwitch, "1 or 0"),
		readVariable(&s.stopAt, stopVariable, parseStopPoint, "a host and a time, such as db@12.5s"),
		readVariable(&s.shrinkFor, shrinkVariable, parseLimit, "a time such as 10m, or 0"))
	if err == nil && s.stopAt.host != "" && !s.isReplay {
		err = fmt.Errorf("sim: $%s needs $%s, since it holds one run", stopVariable, seedVariable)
	}
	return s, err
}

// readVariable sets value from an environment variable, unless that is empty.
func readVariable[T any](value *T, name string, parse func(string) (T, bool), want string) error {
	text := os.Getenv(name)
	if text == "" {
		return nil
	}
	parsed, ok := parse(strings.TrimSpace(text))
	if !ok {
		return fmt.Errorf("sim: $%s is %q; it must be %s", name, text, want)
	}
	*value = parsed
	return nil
}

func parseSeed(text string) (seedRange, bool) {
	seed, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	return oneSeed(seed), err == nil
}

func parseSeeds(text string) (seedRange, bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		return parseSeed(text)
	}
	first, firstOK := parseSeed(from)
	last, lastOK := parseSeed(to)
	span := last.First - first.First
	return seedRange{first.First, span + 1, 1}, firstOK && lastOK && first.First <= last.First && span < math.MaxInt64
}

func parseJobs(text string) (int, bool) {
	jobs, err := strconv.Atoi(text)
	return jobs, err == nil && jobs >= 1 && jobs <= mostJobs
}

func parseSwitch(text string) (on, ok bool) {
	on, err := strconv.ParseBool(text)
	return on, err == nil
}

func parseLimit(text string) (time.Duration, bool) {
	limit, err := time.ParseDuration(text)
	return limit, err == nil && limit >= 0
}
