//go:build linux && (amd64 || arm64)

package program

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/sim/bridge"
	"github.com/axle/axle/internal/sim/gotree/programs/protocol"
)

const parentPID = 1

// plainCalls are those that need nothing of the process but the call.
var plainCalls = bridge.Handlers{
	unix.SYS_EXIT_GROUP: exit, unix.SYS_EXIT: exit,

	unix.SYS_GETPID: ownID, unix.SYS_GETTID: ownID, unix.SYS_GETPGID: ownID, unix.SYS_GETSID: ownID,
	unix.SYS_GETPPID: returns(parentPID), unix.SYS_SETPGID: returns(0), unix.SYS_SETSID: fails(unix.EPERM),
	unix.SYS_WAIT4: fails(unix.ECHILD), unix.SYS_WAITID: fails(unix.ECHILD),

	// Every program runs as root.
	unix.SYS_GETUID: returns(0), unix.SYS_GETEUID: returns(0), unix.SYS_GETGID: returns(0), unix.SYS_GETEGID: returns(0),
	unix.SYS_GETGROUPS: returns(0),

	// These would change nothing that the simulator has. Signals reach only package os/signal.
	unix.SYS_PRCTL: returns(0), unix.SYS_SCHED_YIELD: returns(0), unix.SYS_SCHED_SETAFFINITY: returns(0),
	unix.SYS_SETPRIORITY: returns(0), unix.SYS_GETPRIORITY: returns(20),
	unix.SYS_RT_SIGACTION: returns(0), unix.SYS_RT_SIGPROCMASK: returns(0),

	// Programs try these, and do without them on an older kernel.
	unix.SYS_PIDFD_OPEN: fails(unix.ENOSYS), unix.SYS_IO_URING_SETUP: fails(unix.ENOSYS),

	unix.SYS_UNAME: uname, unix.SYS_SYSINFO: sysinfo, unix.SYS_SCHED_GETAFFINITY: getAffinity,
	unix.SYS_GETRUSAGE: func(c *bridge.Call) (int, error) { return 0, bridge.Store(c.Process, c.Args[1], unix.Rusage{}) },

	unix.SYS_CLOCK_GETTIME: readClock, unix.SYS_CLOCK_GETRES: clockResolution, unix.SYS_GETTIMEOFDAY: timeOfDay,
	unix.SYS_NANOSLEEP: sleep, unix.SYS_CLOCK_NANOSLEEP: sleepOnClock,
}

func (p *Process) attachOwnCalls() {
	h := p.Handlers
	maps.Copy(h, plainCalls)
	h[protocol.Unhandled], h[unix.SYS_GETRANDOM] = p.unhandled, p.getRandom
	h[unix.SYS_KILL] = func(c *bridge.Call) (int, error) { return p.kill(c.Int(0), c.Int(1)) }
	h[unix.SYS_TGKILL] = func(c *bridge.Call) (int, error) { return p.kill(c.Int(0), c.Int(2)) }
	h[unix.SYS_PRLIMIT64] = func(c *bridge.Call) (int, error) { return 0, p.limit(c.Int(1), c.Args[2], c.Args[3]) }
	h[unix.SYS_GETRLIMIT] = func(c *bridge.Call) (int, error) { return 0, p.limit(c.Int(0), 0, c.Args[1]) }
	h[unix.SYS_SETRLIMIT] = func(c *bridge.Call) (int, error) { return 0, p.limit(c.Int(0), c.Args[1], 0) }
}

func returns(value int) bridge.Handler { return func(*bridge.Call) (int, error) { return value, nil } }

func fails(err unix.Errno) bridge.Handler { return func(*bridge.Call) (int, error) { return 0, err } }

func ownID(c *bridge.Call) (int, error) { return c.PID, nil }

func exit(c *bridge.Call) (int, error) {
	c.Exit(bridge.End{Status: c.Int(0) & 0xff})
	return 0, nil
}

func (p *Process) missing(c *bridge.Call) (int, error) {
	c.Lacks("the system call " + callName(p.executable.GOROOT, c.Trap))
	return 0, unix.ENOSYS
}

// callName looks a number up in the copy of x/sys that comes with Go, which has no
// table of names that a program could use.
func callName(goroot string, trap uintptr) string {
	list := filepath.Join(goroot, "src/cmd/vendor/golang.org/x/sys/unix", "zsysnum_linux_"+runtime.GOARCH+".go")
	text, _ := os.ReadFile(list) // Without it, the number has to do.
	if found := regexp.MustCompile(fmt.Sprintf(`SYS_(\w+) += %d\n`, trap)).FindSubmatch(text); found != nil {
		return strings.ToLower(string(found[1]))
	}
	return fmt.Sprint(trap)
}

func uname(c *bridge.Call) (int, error) {
	var u unix.Utsname
	copy(u.Sysname[:], "Linux")
	copy(u.Nodename[:len(u.Nodename)-1], c.Host.String())
	copy(u.Release[:], "6.12.0")
	copy(u.Version[:], "#1 axle simulator")
	copy(u.Machine[:], machine)
	copy(u.Domainname[:], "(none)")
	return 0, bridge.Store(c.Process, c.Args[0], u)
}

func sysinfo(c *bridge.Call) (int, error) {
	const memory = 8 << 30 // as /proc/meminfo says
	up, _ := c.ReadClock(unix.CLOCK_BOOTTIME)
	return 0, bridge.Store(c.Process, c.Args[0], unix.Sysinfo_t{Uptime: int64(up.Seconds()), Totalram: memory, Freeram: memory, Procs: 1, Unit: 1})
}

func getAffinity(c *bridge.Call) (int, error) {
	const maskSize = 8
	if c.Int(1) < maskSize {
		return 0, unix.EINVAL
	}
	return maskSize, bridge.Store(c.Process, c.Args[2], uint64(1))
}

func (p *Process) getRandom(c *bridge.Call) (int, error) {
	const most = 32<<20 - 1
	b := make([]byte, min(c.Args[1], most))
	_, _ = p.random.Read(b) // It never fails.
	return len(b), c.Put(c.Args[0], b)
}

// limit reads and sets a resource's limit. Only that of descriptors has an effect.
func (p *Process) limit(resource int, wantedAt, oldAt uintptr) error {
	const resources = 16
	if resource < 0 || resource >= resources {
		return unix.EINVAL
	}
	old, ok := p.limits[resource]
	if !ok && resource == unix.RLIMIT_NOFILE {
		old = unix.Rlimit{Cur: uint64(p.Files.Limit), Max: uint64(p.Files.Limit)}
	} else if !ok {
		old = unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	}
	if wantedAt != 0 {
		wanted, err := bridge.Load[unix.Rlimit](p.Process, wantedAt)
		switch {
		case err != nil:
			return err
		case wanted.Cur > wanted.Max:
			return unix.EINVAL
		case wanted.Max > old.Max:
			return unix.EPERM
		case resource == unix.RLIMIT_NOFILE:
			p.Files.Limit = int(wanted.Cur)
		}
		p.limits[resource] = wanted
	}
	if oldAt == 0 {
		return nil
	}
	return bridge.Store(p.Process, oldAt, old)
}
