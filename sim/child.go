package sim

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/internal/sim/program"
)

const assignmentVariable = "AXLE_ASSIGNMENT"

// startingFolder is where the test binary began, before any test could move.
var startingFolder, _ = os.Getwd()

// assignment is what a sweep tells a child process to do.
type assignment struct {
	Parent  int // a process id
	Test    string
	Call    int
	Seeds   seedRange
	Outcome string // the file to write it to
	Events  string // the file to log them in, if any
	// Executables are the programs that the parent has built, and keeps open.
	Executables map[string]*program.Executable
}

// assigned is nil unless this process is a sweep's child.
var assigned = takeAssignment()

func takeAssignment() (a *assignment) {
	if json.Unmarshal([]byte(os.Getenv(assignmentVariable)), &a) != nil {
		return nil
	}
	_ = os.Unsetenv(assignmentVariable) // It is not meant for a process that the test starts.
	return a
}

// exitIfOrphan keeps a child from outliving a test that was killed.
func exitIfOrphan() {
	if assigned != nil && os.Getppid() != assigned.Parent {
		_ = os.RemoveAll(filepath.Dir(assigned.Outcome)) // Nobody is left to tell.
		os.Exit(1)
	}
}

// outcome is how far a child has come. If it ends with fewer seeds passed than it
// was given, the next seed failed, even if that ended the process.
type outcome struct {
	Started bool
	Passed  uint64
	Skipped uint64 // how many of those called t.Skip; set once all have passed
	Ended   bool   // the last run did not end the process, and the rest describes it
	Digest  uint64
	Faults  []string
}

func (r *run) outcome(passed uint64) outcome {
	return outcome{Started: true, Passed: passed, Ended: true, Digest: r.digest, Faults: r.world.chaos.describe()}
}

func (a *assignment) tell(t *testing.T, o outcome) {
	text, _ := json.Marshal(o) // It has only plain fields.
	// The parent may read the file at any time.
	if err := errors.Join(os.WriteFile(a.Outcome+".new", text, 0o600), os.Rename(a.Outcome+".new", a.Outcome)); err != nil {
		t.Fatalf("sim: %v", err)
	}
}

// task is what a child is to do besides naming a run.
type task struct {
	seeds     seedRange
	verify    bool
	events    string // a file to log them in
	timelines string // a folder to draw a failure in
}

// child is the test binary, started again for some seeds of one sweep. A new process
// keeps its output and its panics to itself, and shows that the printed command works.
type child struct {
	cmd    *exec.Cmd
	seeds  seedRange
	folder string
}

func (s *sweep) startChild(ctx context.Context, r replay, k task) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "axle-sim")
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.CommandContext(ctx, self, childFlags(r)...), seeds: k.seeds, folder: folder}
	orders, _ := json.Marshal(assignment{os.Getpid(), r.test, s.call, k.seeds, c.path("outcome"), k.events, builtSoFar()}) // It has only plain fields.
	c.cmd.Dir = startingFolder
	c.cmd.Env = slices.Concat(os.Environ(), r.environment(), []string{
		assignmentVariable + "=" + string(orders),
		timelineVariable + "=" + k.timelines,
		fmt.Sprint(verifyVariable, "=", k.verify),
		stopVariable + "=",
		"GORACE=atexit_sleep_ms=0 " + os.Getenv("GORACE"), // or each run that passes waits a second
	})
	if err := c.start(); err != nil {
		c.remove()
		return nil, err
	}
	return c, nil
}

// childFlags select the test, and pass on the flags that are the test's own.
func childFlags(r replay) []string {
	args := []string{"-test.run=" + r.pattern()}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || f.Name == "test.short" {
			args = append(args, fmt.Sprintf("-%s=%s", f.Name, f.Value))
		}
	})
	return args
}

func (c *child) path(name string) string { return filepath.Join(c.folder, name) }

func (c *child) start() error {
	output, err := os.Create(c.path("output"))
	if err != nil {
		return err
	}
	defer output.Close()
	c.cmd.Stdout, c.cmd.Stderr = output, output
	return c.cmd.Start()
}

func (c *child) wait() { _ = c.cmd.Wait() } // The outcome says more than the status.

func (c *child) remove() { _ = os.RemoveAll(c.folder) } // It is temporary anyway.

func (c *child) outcome() (o outcome) {
	text, _ := os.ReadFile(c.path("outcome")) // There is none before the first seed.
	_ = json.Unmarshal(text, &o)
	return o
}

// output returns the end of what the child has printed.
func (c *child) output() string {
	const most = 16 << 10
	text, _ := os.ReadFile(c.path("output")) // It only adds detail to an error.
	return string(text[max(len(text)-most, 0):])
}

// runAlone runs one seed in a new process. It fails if the seed got no verdict there.
func (s *sweep) runAlone(ctx context.Context, r replay, k task) (outcome, error) {
	k.seeds = oneSeed(r.seed)
	c, err := s.startChild(ctx, r, k)
	if err == nil {
		defer c.remove()
		c.wait()
	}
	switch {
	case ctx.Err() != nil:
		return outcome{}, context.Cause(ctx)
	case err != nil:
		return outcome{}, err
	case !c.outcome().Started:
		return outcome{}, fmt.Errorf("the test ended there before it reached the seed:\n%s", c.output())
	}
	return c.outcome(), nil
}
