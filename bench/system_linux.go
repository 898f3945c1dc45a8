package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// chooseCores takes the first and last of the cores that this process may use.
func chooseCores() (cores, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return cores{}, fmt.Errorf("list the cores: %w", err)
	}
	var allowed []int
	for core := 0; len(allowed) < set.Count(); core++ {
		if set.IsSet(core) {
			allowed = append(allowed, core)
		}
	}
	return cores{Server: allowed[0], Side: allowed[len(allowed)-1]}, nil
}

// startOnCore needs a locked thread, and leaves it on that core.
func startOnCore(cmd *exec.Cmd, core int, leader bool) error {
	if core != anyCore {
		var set unix.CPUSet
		set.Set(core)
		if err := unix.SchedSetaffinity(0, &set); err != nil {
			return fmt.Errorf("move to core %d: %w", core, err)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: leader, Pdeathsig: syscall.SIGKILL}
	return cmd.Start()
}

// setRunning continues or stops the process group that p leads.
func (p *process) setRunning(running bool) {
	signal := unix.SIGSTOP
	if running {
		signal = unix.SIGCONT
	}
	select {
	case <-p.exited: // Its id may be another's by now.
	default:
		_ = unix.Kill(-p.pid, signal) // A side that has gone shows at its next reply.
	}
}

// cpuTime returns the user and system time of all of a process's threads.
func cpuTime(pid int) (time.Duration, error) {
	const schedulerClock = 2 // as clock_getcpuclockid(3) builds it
	var t unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &t); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d: %w", pid, err)
	}
	return time.Duration(t.Nano()), nil
}

// stolenTime returns how long, on average, the cores of this virtual machine
// have been kept waiting by its host; 0 if that is not known.
func stolenTime() time.Duration {
	const stealField, tick = 8, 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/stat")
	fields := strings.Fields(string(stat))
	if len(fields) <= stealField {
		return 0
	}
	ticks, _ := strconv.ParseInt(fields[stealField], 10, 64)
	return time.Duration(ticks) * tick / time.Duration(runtime.NumCPU())
}

func describeMachine() string {
	processor, kernel := runtime.GOARCH, ""
	info, _ := os.ReadFile("/proc/cpuinfo") // Without it the architecture stands in.
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			processor = strings.TrimSpace(value)
		}
	}
	kind := "cores"
	if strings.Contains(string(info), " hypervisor") {
		kind = "virtual cores"
	}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		kernel, _, _ = strings.Cut(unix.ByteSliceToString(name.Release[:]), "-")
	}
	return fmt.Sprintf("%s, %d %s, Linux %s, %s", processor, runtime.NumCPU(), kind, kernel, runtime.Version())
}
