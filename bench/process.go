package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// patience bounds a set-up, a slice or an exit.
const patience = 3 * time.Minute

// cores are the two that a pinned row uses. With one core they are the same.
type cores struct{ Side, Server int }

const anyCore = -1

// A process is a child that ends when its parent does.
type process struct {
	pid    int
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	output tail
	exited chan struct{}
}

// start runs cmd until the side ends; in a pinned row, on the core that the
// side does not have. Its output is shown if it fails to listen.
func (b *bench) start(cmd *exec.Cmd) *process {
	core := anyCore
	if b.role.Pinned {
		core = b.role.Cores.Server
	}
	p, err := launch(cmd, core, false)
	b.check(err)
	b.Cleanup(func() { p.end(0) })
	return p
}

// spawn starts one of programs, as start does.
func (b *bench) spawn(program string, args ...string) *process {
	r := b.role
	r.Program, r.Args = program, args
	cmd, err := r.command()
	b.check(err)
	p := b.start(cmd)
	b.Cleanup(func() { p.end(patience) }) // Give it time to write its profile.
	return p
}

// awaitListening waits until p accepts TCP connections at addr.
func (b *bench) awaitListening(p *process, addr string) {
	for deadline := time.Now().Add(patience); !listens(addr); {
		if p.exitsWithin(2*time.Millisecond) || time.Now().After(deadline) {
			p.end(0)
			b.Fatalf("the server does not listen at %s; it said:\n%s", addr, p.output)
		}
	}
}

func listens(addr string) bool {
	c, err := net.Dial("tcp", addr)
	if err == nil {
		c.Close()
	}
	return err == nil
}

// resident returns the bytes of memory that a process has in RAM.
func (b *bench) resident(pid int) float64 {
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	b.check(err)
	_, after, _ := strings.Cut(string(rollup), "\nRss:")
	var kib float64
	_, err = fmt.Sscan(after, &kib)
	b.check(err)
	return kib * 1024
}

// launch starts cmd on one core or any, as the leader of a new process group or
// in its parent's.
func launch(cmd *exec.Cmd, core int, leader bool) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil && cmd.Stderr == nil {
		cmd.Stdout, cmd.Stderr = &p.output, &p.output
	}
	cmd.WaitDelay = time.Second
	var err error
	p.stdin, err = cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	started := make(chan error)
	go func() {
		// The child inherits this thread's core and dies with it. The thread is
		// never unlocked, so no other goroutine is left on that one core.
		runtime.LockOSThread()
		defer close(p.exited)
		err := startOnCore(cmd, core, leader)
		started <- err
		if err == nil {
			_ = cmd.Wait() // The status is in cmd.ProcessState.
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.pid = cmd.Process.Pid
	return p, nil
}

func (p *process) exitsWithin(d time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(d):
		return false
	}
}

// end closes p's input, and kills it if it is still there after grace.
func (p *process) end(grace time.Duration) {
	_ = p.stdin.Close()
	if !p.exitsWithin(grace) {
		_ = p.cmd.Process.Kill() // It fails only if p has gone.
		<-p.exited
	}
}

// A tail keeps the end of what is written to it. Read it once the writer is done.
type tail []byte

func (t *tail) Write(b []byte) (int, error) {
	const keep = 8 << 10
	*t = append(*t, b...)
	*t = (*t)[max(0, len(*t)-keep):]
	return len(b), nil
}
