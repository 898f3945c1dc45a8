package testserver

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"
)

// patience bounds a start or a stop on a machine that is very busy.
const patience = time.Minute

// A Process is a running server. Its methods are for the test's goroutine.
type Process struct {
	t      T
	folder folder
	user   *account // nil: the caller
	argv   []string
	addrs  []string

	cmd    *exec.Cmd     // nil while stopped
	exited chan struct{} // closed once cmd has been reaped
}

// Command starts any program as the current user, in an empty folder, and waits
// until addr accepts connections. Take addr from ClosedAddr and path from
// Program, and tell the program its address in args.
func Command(t T, addr, path string, args ...string) *Process {
	t.Helper()
	return launch(newFolder(t), nil, []string{addr}, path, args...)
}

func launch(f folder, user *account, addrs []string, path string, args ...string) *Process {
	f.t.Helper()
	if user != nil {
		f.giveTo(user)
	}
	p := &Process{t: f.t, folder: f, user: user, argv: append([]string{path}, args...), addrs: addrs}
	f.t.Cleanup(p.Stop)
	p.Start()
	return p
}

// Start starts a stopped server on the addresses that it had, and waits until
// they accept connections. On a running server it does nothing.
func (p *Process) Start() {
	p.t.Helper()
	if p.cmd != nil {
		return
	}
	check(p.t, p.spawn())
	if err := p.awaitListening(); err != nil {
		p.t.Fatalf("testserver: %s: %v; its output:\n%s", p.argv[0], err, p.Output())
	}
}

// Stop kills the server, and waits until its addresses refuse connections. On a
// stopped server it does nothing.
func (p *Process) Stop() {
	p.t.Helper()
	if p.cmd == nil {
		return
	}
	if p.hasExited() {
		p.cmd = nil // Its id may be another's by now.
		return
	}
	kill(p.cmd.Process)
	<-p.exited
	p.cmd = nil
	// Workers hold the listening sockets too, and may go a moment later.
	if !eventually(func() bool { return !slices.ContainsFunc(p.addrs, accepts) }) {
		p.t.Fatalf("testserver: %s still listens after it was killed", p.argv[0])
	}
}

// PID returns the process id of a running server.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns all that the server has printed.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.folder.path(outputFile))
	if err != nil {
		return err.Error()
	}
	return string(output)
}

const outputFile = "output.log"

func (p *Process) spawn() error {
	output, err := os.OpenFile(p.folder.path(outputFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer output.Close()

	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.folder.dir, output, output
	// Without these Dovecot looks up the machine's name.
	cmd.Env = append(os.Environ(), "DOVECOT_HOSTNAME=localhost", "DOVECOT_HOSTDOMAIN=localhost")
	confine(cmd, p.user)

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The child ends with the thread that started it, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The status is in cmd.ProcessState.
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	return nil
}

func (p *Process) awaitListening() error {
	for _, addr := range p.addrs {
		if !eventually(func() bool { return p.hasExited() || accepts(addr) }) {
			return fmt.Errorf("not listening on %s after %v", addr, patience)
		}
		if p.hasExited() {
			return errors.New("ended before it listened: " + p.cmd.ProcessState.String())
		}
	}
	return nil
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// accepts reports whether a TCP address, or a socket path, takes a connection.
func accepts(addr string) bool {
	network := "tcp"
	if addr[0] == '/' {
		network = "unix"
	}
	c, err := net.DialTimeout(network, addr, time.Second)
	if err != nil {
		return false
	}
	_ = c.Close()
	return true
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(3 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
