// Command bench measures axle beside its peers and prints the tables of
// docs/performance.md. README.md says how to run it and how to add a row.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// soakVariable holds how long the accuracy rows run, such as 2m.
const soakVariable = "AXLE_BENCH_SOAK"

// settings are what the command line tells every process of a run.
type settings struct {
	Short       bool
	Slices      int           // 0: as each row says
	Soak        time.Duration // how long an accuracy row runs
	ProfileDir  string
	BaselineDir string // with -baseline, where that commit is built
	Cores       cores
}

func main() {
	run := runTable
	if _, isChild := os.LookupEnv(roleVariable); isChild {
		run = runRole
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runTable() error {
	var s settings
	pattern := flag.String("run", "", "measure only the rows whose id matches this `pattern`")
	peers := flag.String("peers", "", "measure only the peers whose name matches this `pattern`")
	list := flag.Bool("list", false, "list the rows and measure nothing")
	write := flag.Bool("write", false, "put the figures into "+pagePath+", keeping those of other rows")
	baseline := flag.String("baseline", "", "measure beside axle at this `commit`, in place of the peers")
	flag.BoolVar(&s.Short, "short", false, "run each row briefly, to check its results; the times mean nothing")
	flag.IntVar(&s.Slices, "slices", 0, "measure this `many` slices of each row, for a quicker or a surer figure")
	flag.StringVar(&s.ProfileDir, "cpuprofile", "", "write a CPU profile of each process into this `folder`")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; pick rows with -run", flag.Arg(0))
	}
	if *write && (s.Short || *baseline != "" || s.ProfileDir != "" || *peers != "" || s.Slices != 0) {
		return errors.New("-write needs undisturbed, whole rows: leave out -short, -baseline, -slices, -cpuprofile and -peers")
	}

	if *baseline != "" {
		var err error
		s.BaselineDir, err = os.MkdirTemp("", "axle-bench-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(s.BaselineDir) }()
		if err := useBaseline(*baseline, s.BaselineDir); err != nil {
			return err
		}
	}
	picked, err := pick(*pattern, *peers)
	if err != nil {
		return err
	}
	if *list {
		for _, r := range picked {
			fmt.Printf("%-32s %2d slices  %s\n", r.id, r.sliceCount(), r.work)
		}
		return nil
	}
	if err := s.prepare(*write); err != nil {
		return err
	}
	measured, failure := measureAll(picked, s)
	if !s.Short {
		fmt.Print(ratioTables(measured, true), growthTables(measured))
	}
	fmt.Printf("bench: %d passed, %d failed\n", len(measured), len(picked)-len(measured))
	if *write {
		return errors.Join(failure, publish(measured))
	}
	return failure
}

// prepare finds out, before minutes are spent, whether the run can work.
func (s *settings) prepare(write bool) (err error) {
	s.Soak, err = time.ParseDuration(cmp.Or(os.Getenv(soakVariable), "20s"))
	if err != nil {
		return fmt.Errorf("%s: %w", soakVariable, err)
	}
	s.Cores, err = chooseCores()
	if err != nil {
		return err
	}
	if write {
		if _, err := os.Stat(pagePath); err != nil {
			return fmt.Errorf("-write works in the bench folder: %w", err)
		}
	}
	if s.ProfileDir == "" {
		return nil
	}
	s.ProfileDir, err = filepath.Abs(s.ProfileDir)
	if err != nil {
		return err
	}
	return os.MkdirAll(s.ProfileDir, 0o755)
}

func pick(pattern, peerPattern string) ([]row, error) {
	ids, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	names, err := regexp.Compile(peerPattern)
	if err != nil {
		return nil, fmt.Errorf("-peers: %w", err)
	}
	var picked []row
	for _, r := range rows {
		if ids.MatchString(r.id) {
			picked = append(picked, r.against(names))
		}
	}
	if len(picked) == 0 {
		return nil, fmt.Errorf("no row's id matches %q; -list shows them", pattern)
	}
	return picked, nil
}

// measureAll goes on after a row fails, and returns the results of the others.
func measureAll(picked []row, s settings) (results, error) {
	measured, machine := results{}, describeMachine()
	var failures []error
	for i, r := range picked {
		began, stolen := time.Now(), stolenTime()
		fmt.Fprintf(os.Stderr, "[%2d/%d] %-32s ", i+1, len(picked), r.id)
		got, err := measure(r, s, func() { fmt.Fprint(os.Stderr, ".") })
		if err != nil {
			fmt.Fprintln(os.Stderr, " FAILED")
			failures = append(failures, fmt.Errorf("%s: %w", r.id, err))
			continue
		}
		got.Machine = machine
		measured[r.id] = got
		took := time.Since(began)
		fmt.Fprintf(os.Stderr, " %.1fs%s\n", took.Seconds(), got.brief(r, s.Short))
		if share := 100 * (stolenTime() - stolen) / took; share >= 10 && !s.Short {
			fmt.Fprintf(os.Stderr, "        noisy: the host held back %d%% of this machine's time\n", int(share))
		}
	}
	return measured, errors.Join(failures...)
}
