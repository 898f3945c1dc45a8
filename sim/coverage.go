package sim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/axle/axle/internal/sim/cover"
)

const coverVariable = "GOCOVERDIR"

// coverage holds a sweep's counters by executable. They are nil for a program
// that was built without -cover.
type coverage map[string]*cover.Counters

// add takes the counters of a process that is ending.
func (c coverage) add(p *Process) (err error) {
	if p.process == nil { // It could not be started.
		return nil
	}
	path := p.command.Program.executable.Path
	if _, known := c[path]; !known {
		c[path], err = cover.Open(path)
	}
	if c[path] != nil {
		err = c[path].Add(p.process)
	}
	if err != nil {
		return fmt.Errorf("coverage: %w", err)
	}
	return nil
}

// write returns the directory, which it makes only if there are counters.
func (c coverage) write(parent string) (directory string, err error) {
	for _, counters := range c { // in any order
		if counters == nil {
			continue
		}
		if directory == "" {
			directory, err = os.MkdirTemp(parent, "axle-cover")
		}
		if err == nil {
			err = counters.Write(directory)
		}
		if err != nil {
			return directory, err
		}
	}
	return directory, nil
}

// handOverCoverage leaves a child's counters where its parent finds them.
func (s *sweep) handOverCoverage(a *assignment) {
	if _, err := s.coverage.write(filepath.Dir(a.Outcome)); err != nil {
		s.t.Fatalf("sim: coverage: %v", err)
	}
}

// reportCoverage logs what the sweep and its jobs have covered, and adds it to $GOCOVERDIR.
func (s *sweep) reportCoverage() {
	s.t.Helper()
	own, err := s.coverage.write("")
	if own != "" {
		defer func() { _ = os.RemoveAll(own) }() // It is temporary anyway.
	}
	if err != nil {
		s.t.Fatalf("sim: coverage: %v", err)
	}
	directories := s.jobs.coverage()
	if own != "" {
		directories = append(directories, own)
	}
	if len(directories) == 0 {
		return
	}
	input := "-i=" + strings.Join(directories, ",")
	s.t.Logf("sim: the programs' coverage:\n%s", s.covdata("percent", input))
	if kept := os.Getenv(coverVariable); kept != "" {
		if !filepath.IsAbs(kept) {
			kept = filepath.Join(startingFolder, kept)
		}
		if err := os.MkdirAll(kept, 0o777); err != nil {
			s.t.Fatalf("sim: $%s: %v", coverVariable, err)
		}
		s.covdata("merge", input, "-o="+kept)
	}
}

func (s *sweep) covdata(args ...string) []byte {
	s.t.Helper()
	out, err := exec.Command("go", append([]string{"tool", "covdata"}, args...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("sim: go tool covdata %s: %v\n%s", args[0], err, out)
	}
	return out
}

// coverage returns the directories that the jobs have handed over.
func (j *jobs) coverage() (directories []string) {
	if j == nil {
		return nil
	}
	for _, c := range j.children {
		entries, _ := os.ReadDir(c.folder) // The job's outcome has just been read from it.
		for _, e := range entries {
			if e.IsDir() {
				directories = append(directories, c.path(e.Name()))
			}
		}
	}
	return directories
}
