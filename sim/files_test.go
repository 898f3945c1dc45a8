package sim_test

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

// filesScene is a world whose host "a" runs testdata/files.
type filesScene struct {
	*sim.World
	t       *testing.T
	program *sim.Program
}

func playFiles(t *testing.T, runs int, fn func(t *testing.T, s filesScene)) {
	t.Helper()
	program := sim.Build(t, "./testdata/files", sim.BuildOptions{})
	sim.Test(t, sim.Options{Seed: 1, Runs: runs}, func(t *testing.T, w *sim.World) { fn(t, filesScene{w, t, program}) })
}

func (s filesScene) run(d time.Duration) {
	s.t.Helper()
	if err := s.Run(d); err != nil {
		s.t.Fatal(err)
	}
}

// start lets a program run for some seconds.
func (s filesScene) start(args ...string) *sim.Process {
	s.t.Helper()
	p := s.Exec("a", sim.Command{Program: s.program, Args: args, Env: []string{"TZ=Asia/Tokyo"}})
	s.run(15500 * ms)
	return p
}

func (s filesScene) read(name string) string {
	f := must(s.Disk("a").OpenFile(name, os.O_RDONLY, 0))
	defer f.Close()
	return string(must(io.ReadAll(f)))
}

// buildForBothKernels compiles a main package for the simulator, and also as an ordinary executable.
func buildForBothKernels(t *testing.T, pkg string) (program *sim.Program, plain string) {
	t.Helper()
	program, plain = sim.Build(t, pkg, sim.BuildOptions{}), filepath.Join(t.TempDir(), filepath.Base(pkg))
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", plain, pkg).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program, plain
}

func TestFileScriptsPrintTheSameOnLinux(t *testing.T) {
	scripts := 24
	if os.Getenv("AXLE_FULL") == "1" {
		scripts = 1000
	}
	program, plain := buildForBothKernels(t, "./testdata/filescript")
	const batch = 100 // Process.Output holds so many.
	for first := 1; first <= scripts; first += batch {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			args := []string{fmt.Sprint(first), fmt.Sprint(min(batch, scripts))}
			onLinux := exec.CommandContext(t.Context(), plain, args...)
			onLinux.Dir = t.TempDir()
			want, err := onLinux.CombinedOutput()
			if err != nil {
				t.Fatalf("on Linux: %v\n%s", err, want[max(len(want)-2000, 0):])
			}
			sim.Test(t, sim.Options{Seed: uint64(first)}, func(t *testing.T, w *sim.World) {
				p := w.Exec("a", sim.Command{Program: program, Args: args, Dir: "/work"})
				equal(t, "status", must(p.Wait(time.Hour)), 0)
				sameScripts(t, p.Output(), string(want))
			})
		})
	}
}

// sameScripts shows the first difference in each script.
func sameScripts(t *testing.T, simulated, onLinux string) {
	t.Helper()
	got, want := strings.Split(simulated, "\nseed "), strings.Split(onLinux, "\nseed ")
	equal(t, "scripts", len(got), len(want))
	for script := range min(len(got), len(want)) {
		got, want := strings.Split(got[script]+"\n(the end)", "\n"), strings.Split(want[script]+"\n(the end)", "\n")
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Errorf("script %s, line %d: the simulator has %q, and Linux %q", want[0], i, got[i], want[i])
				break
			}
		}
	}
}

func TestProgramReachesNoRealFile(t *testing.T) {
	directory := t.TempDir()
	name := filepath.Join(directory, "real")
	if err := os.WriteFile(name, []byte("real"), 0o600); err != nil {
		t.Fatal(err)
	}
	playFiles(t, 1, func(t *testing.T, s filesScene) {
		equal(t, "what it could do", s.start("escape", directory).Output(), strings.Repeat("0 false false false false\n", 5))
		equal(t, "the simulated file", s.read(name[1:]), "simulated")
		equal(t, "the raw call's directory is simulated", must(s.Disk("a").Stat(directory[1:]+"/raw")).IsDir(), true)
	})
	equal(t, "the real file", string(must(os.ReadFile(name))), "real")
	equal(t, "its mode", must(os.Stat(name)).Mode(), 0o600)
	equal(t, "real files", len(must(os.ReadDir(directory))), 1)
}

func TestFileLockWaitsUntilItsHolderIsKilled(t *testing.T) {
	playFiles(t, 1, func(t *testing.T, s filesScene) {
		for _, kind := range []string{"flock", "fcntl"} {
			holder, waiter := s.start("lock", kind), s.start("lock", kind)
			equal(t, kind+", while it is held", waiter.Output(), "a second has passed\n")
			holder.Signal(os.Kill)
			s.run(time.Second)
			equal(t, kind+", after the kill", waiter.Output(), "a second has passed\nlocked\n")
			s.Crash("a")
			equal(t, kind+", after a crash", s.start("lock", kind).Output(), "locked\na second has passed\n")
			s.Crash("a")
		}
	})
}

func TestMappingIsSharedWithOtherProcessesAndTheDisk(t *testing.T) {
	playFiles(t, 1, func(t *testing.T, s filesScene) {
		watcher := s.start("watch")
		s.start("store").Signal(os.Kill)
		equal(t, "the file", s.read("file"), "new")
		must(must(s.Disk("a").OpenFile("file", os.O_WRONLY, 0)).Write([]byte("d")))
		s.run(time.Second)
		equal(t, "the other mapping", strings.Join(slices.Compact(strings.Fields(watcher.Output())), " "), `"\x00\x00\x00" "new" "dew"`)
	})
}

func TestOnlyMsyncKeepsStoresThroughACrash(t *testing.T) {
	for how, want := range map[string]string{"synced": `["new"]`, "unsynced": `["\x00\x00\x00" "new"]`} {
		seen := map[string]bool{}
		playFiles(t, 10, func(_ *testing.T, s filesScene) {
			s.start("store", how)
			s.Crash("a")
			seen[s.read("file")] = true
		})
		equal(t, how, fmt.Sprintf("%q", slices.Sorted(maps.Keys(seen))), want)
	}
}

func TestSystemFilesComeFromTheWorld(t *testing.T) {
	var outputs []string
	for range 2 {
		playFiles(t, 2, func(_ *testing.T, s filesScene) { outputs = append(outputs, s.start("system").Output()) })
	}
	says(t, outputs[0], `^/tmp 2000-01-01 root\n09:00 JST 19:00 EST\n[0-9a-f]{16}\n$`)
	equal(t, "another seed has the same random bytes", outputs[0] == outputs[1], false)
	equal(t, "the same seed", outputs[2], outputs[0])
}

func TestSlowDiskHoldsUpOnlyTheCallingGoroutine(t *testing.T) {
	playFiles(t, 3, func(t *testing.T, s filesScene) {
		s.SetFaults(sim.Faults{DiskDelay: 5 * time.Second})
		equal(t, "the sync's time, and whether a ticker ran", s.start("sync").Output(), "5s true\n")
	})
}

func TestProgramFillsItsDisk(t *testing.T) {
	playFiles(t, 1, func(t *testing.T, s filesScene) {
		s.SetFaults(sim.Faults{DiskSize: 1 << 20})
		equal(t, "output", s.start("fill").Output(),
			"no space left on device <nil>\n1048576 524288\n1048576 write /file: no space left on device\n")
	})
}
