//go:build amd64 || arm64

package sim_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/sim"
)

func TestSocketScriptsPrintTheSameOnLinux(t *testing.T) {
	scripts := 30
	if os.Getenv("AXLE_FULL") == "1" {
		scripts = 500
	}
	program, plain := buildForBothKernels(t, "./testdata/socketscript")
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err == nil {
		probe.Close()
	}
	args := []string{"1", fmt.Sprint(scripts), fmt.Sprint(err == nil)}
	var simulated string
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		p := w.Exec("a", sim.Command{Program: program, Args: args, Dir: "/work"})
		equal(t, "the status", must(p.Wait(time.Hour)), 0)
		simulated = p.Output()
	})
	// A busy Linux may deliver over loopback after the call has returned, so one run
	// of three has to agree with each script.
	differing := strings.Split(simulated, "\nscript ")
	var onLinux []string
	for attempt := 0; attempt < 3 && strings.Join(differing, "") != ""; attempt++ {
		cmd := exec.Command(plain, args...)
		cmd.Dir = t.TempDir()
		out, err := cmd.CombinedOutput()
		onLinux = strings.Split(string(out), "\nscript ")
		if err != nil || len(onLinux) != len(differing) {
			t.Fatalf("%d scripts in the simulator, and on Linux %d and %v:\n%s", len(differing), len(onLinux), err, out[max(len(out)-2000, 0):])
		}
		for i := range differing {
			if differing[i] == onLinux[i] {
				differing[i] = ""
			}
		}
	}
	for i, script := range differing {
		if script != "" {
			t.Errorf("script %d:\n%s", i, firstDifference(script, onLinux[i]))
		}
	}
}

func firstDifference(simulated, onLinux string) string {
	const context = 60
	got, want := strings.Split(simulated+"\nthe end", "\n"), strings.Split(onLinux+"\nthe end", "\n")
	i := 0
	for got[i] == want[i] {
		i++
	}
	return fmt.Sprintf("%s\nsimulated: %s\non Linux:  %s", strings.Join(got[max(i-context, 0):i], "\n"), got[i], want[i])
}

func TestNoCallReachesTheMachine(t *testing.T) {
	directory, listener := t.TempDir(), must(net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	if err := os.WriteFile(filepath.Join(directory, "real"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	playGuests(t, func(t *testing.T, s guestScene) {
		p := s.exec("a", "escape", directory, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
		equal(t, "the output", s.ends(p, 0), "true\ntrue\nno such file or directory\n0 2\nconnection refused\n")
	})
	if entries := must(os.ReadDir(directory)); len(entries) != 1 || entries[0].Name() != "real" {
		t.Errorf("the real directory now has %v", entries)
	}
	_ = listener.SetDeadline(time.Now().Add(10 * ms)) // It is open.
	if conn, err := listener.Accept(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the real listener got %v, %v", conn, err)
	}
}

func TestEndlessSpinIsReportedWithItsStack(t *testing.T) {
	defer func(old time.Duration) { bridge.SpinTick = old }(bridge.SpinTick)
	bridge.SpinTick = 20 * ms
	program := sim.Build(t, "./testdata/guest", sim.BuildOptions{})
	sim.Test(t, sim.Options{Seed: 1}, func(t *testing.T, w *sim.World) {
		p := w.Exec("a", sim.Command{Program: program, Args: []string{"spin"}})
		equal(t, "the status", must(p.Wait(time.Second)), 2)
		mentions(t, p.Output(), "a goroutine spins", "main.spin(")
	})
}

// roleVariable makes TestInAnotherProcess run one of the roles.
const roleVariable = "AXLE_TEST_EXEC_ROLE"

var roles = map[string]func(t *testing.T, s guestScene){
	"bad ends": func(_ *testing.T, s guestScene) {
		s.exec("panics", "panic")
		s.exec("exits", "exit", "3")
		s.exec("lacks", "lack")
		stopped := s.exec("panics-when-stopped", "trap", "2")
		s.run(2 * time.Second)
		stopped.Signal(unix.SIGTERM)
		s.run(time.Second)
	},
	"lack": func(_ *testing.T, s guestScene) {
		s.Exec("lacks", sim.Command{Program: s.program, Args: []string{"lack"}, MayFail: true})
		s.run(time.Second)
	},
	"hang": func(_ *testing.T, s guestScene) {
		s.exec("a", "sleep")
		s.run(time.Second)
		s.exec("a", "spin")
		fmt.Println("started")
		s.run(time.Second)
	},
	"replay": func(t *testing.T, s guestScene) { fmt.Printf("%q\n", webRun(t, s)) },
}

func TestInAnotherProcess(t *testing.T) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		t.Skip("other tests start it")
	}
	program := sim.Build(t, "./sim/testdata/guest", sim.BuildOptions{Dir: os.Getenv(roleVariable + "_MODULE")})
	sim.Test(t, sim.Options{Seed: 2}, func(t *testing.T, w *sim.World) { role(t, guestScene{newScene(t, w, sim.Faults{}), program}) })
}

func anotherProcess(t *testing.T, role string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^TestInAnotherProcess$")
	cmd.Env = append(os.Environ(), roleVariable+"="+role, roleVariable+"_MODULE="+must(filepath.Abs("..")))
	return cmd
}

func TestPassSaysWhatTheSimulatorLacked(t *testing.T) {
	cmd := anotherProcess(t, "lack")
	cmd.Args = append(cmd.Args, "-test.v")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("the test failed: %v", err)
	}
	mentions(t, string(out), "the simulator lacks what a program asked for: guest: ")
}

func TestBadEndsFailTheTest(t *testing.T) {
	out, err := anotherProcess(t, "bad ends").CombinedOutput()
	if err == nil {
		t.Error("the test passed")
	}
	mentions(t, string(out), "guest on host panics ended with status 2 at 1.", "panic: planted", "guest on host exits ended with status 3", "last words",
		"guest on host panics-when-stopped ended with status 2", "guest: the system call inotify_init1", "The programs replay with", "AXLE_SEED=2")
}

func TestEndsThatTheTestCausedOrAllowedPass(t *testing.T) {
	playGuests(t, func(_ *testing.T, s guestScene) {
		s.Exec("a", sim.Command{Program: s.program, Args: []string{"panic"}, MayFail: true})
		taken, killed, stopped := s.exec("a", "exit", "3"), s.exec("a", "sleep"), s.exec("a", "trap", "1")
		s.exec("b", "sleep")
		s.run(2 * time.Second)
		killed.Signal(os.Kill)
		stopped.Signal(unix.SIGTERM)
		s.Crash("b")
		s.run(time.Second)
		s.ends(taken, 3)
	})
}

func TestNoProgramOutlivesATestThatIsKilled(t *testing.T) {
	cmd := anotherProcess(t, "hang")
	output := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(output).ReadString('\n') // The comparison says what is wrong.
	equal(t, "the first line", line, "started\n")
	var programs []unix.PollFd
	for _, name := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		text, _ := os.ReadFile(name) // The process may have ended.
		var pid, parent int
		var command, state string
		if _, err := fmt.Sscan(string(text), &pid, &command, &state, &parent); err == nil && parent == cmd.Process.Pid {
			fd := must(unix.PidfdOpen(pid, 0))
			defer func() { _ = unix.Close(fd) }()
			programs = append(programs, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
		}
	}
	equal(t, "the number of programs", len(programs), 2)
	_, _ = cmd.Process.Kill(), cmd.Wait() // It fails, having been killed.
	for _, p := range programs {
		n, err := 0, error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			n, err = unix.Poll([]unix.PollFd{p}, 8000) // sooner than a spin ends by itself
		}
		equal(t, "a program has ended", n, 1)
	}
}

// webRun returns the digest and the output of a server and its client under faults.
func webRun(t *testing.T, s guestScene) string {
	s.SetFaults(sim.Faults{Latency: ms, Jitter: ms, Split: true})
	s.exec("web", "serve")
	client := s.exec("browser", "get", "http://web/")
	s.run(time.Second)
	s.Crash("web")
	s.run(2 * time.Second)
	s.exec("web", "serve")
	s.run(2 * time.Second)
	mentions(t, client.Output(), "served 0xc0", "Client.Timeout exceeded")
	return fmt.Sprint(s.Digest(), client.Output())
}

func TestProgramsReplayElsewhere(t *testing.T) {
	var runs []string
	playGuests(t, func(t *testing.T, s guestScene) { runs = append(runs, webRun(t, s)) })
	equal(t, "the number of different runs", len(slices.Compact(slices.Clone(runs))), len(runs))
	cmd := anotherProcess(t, "replay")
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, "GOMAXPROCS=7", "GOGC=10", "TZ=Asia/Tokyo", "PADDING="+strings.Repeat("x", 5000))
	out, _ := cmd.CombinedOutput() // The comparison says what is wrong.
	mentions(t, string(out), fmt.Sprintf("%q", runs[1]))
}

func TestPlantedRaceEndsTheProgram(t *testing.T) {
	testserver.Slow(t)
	testserver.Program(t, "gcc")
	program := sim.Build(t, "./testdata/guest", sim.BuildOptions{Flags: []string{"-race"}})
	digests := map[uint64]bool{}
	for range 2 {
		sim.Test(t, sim.Options{Seed: 1, Runs: 3}, func(t *testing.T, w *sim.World) {
			s := guestScene{newScene(t, w, sim.Faults{}), program}
			mentions(t, s.ends(s.exec("a", "race", "unlocked"), 66), "WARNING: DATA RACE", "main.race")
			s.exec("web", "race", "locked")
			client := s.exec("a", "get", "http://web/")
			s.run(2 * time.Second)
			mentions(t, client.Output(), "served")
			s.ends(s.exec("a", "exit", "0"), 0)
			digests[w.Digest()] = true
		})
	}
	equal(t, "the digests of three seeds, run twice", len(digests), 3)
}

// refusal is a test that records why it is ended.
type refusal struct {
	testing.TB
	reason string
}

func (r *refusal) Fatalf(format string, args ...any) { r.reason = fmt.Sprintf(format, args...) }

func TestBuildSaysWhatIsWrong(t *testing.T) {
	for pkg, want := range map[string]string{
		"./testdata/cgo": "it uses cgo", "./testdata/missing": "directory not found", "fmt": "not a main package",
	} {
		r := &refusal{TB: t}
		sim.Build(r, pkg, sim.BuildOptions{})
		mentions(t, r.reason, pkg, want)
	}
}
