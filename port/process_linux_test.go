package port_test

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/port"
)

// childVariable holds what a test has to tell its own run in a child process.
const childVariable = "AXLE_TEST_PORT_CHILD"

// again starts the test in a child process. The function that it returns waits
// for that to pass.
func (r *rig) again(note string, attributes syscall.SysProcAttr) (child *os.Process, join func()) {
	program, err := os.Executable()
	r.must(err)
	cmd := exec.Command(program, "-test.run", "^"+r.Name()+"$")
	var output bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), childVariable+"="+note), &output, &output, &attributes
	r.must(cmd.Start())
	r.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd.Process, func() {
		if err := cmd.Wait(); err != nil {
			r.Errorf("in the child: %v\n%s", err, &output)
		}
	}
}

func TestInputThatCameDuringAPauseBeatsItsTimeout(t *testing.T) {
	const ports, timeout = 100, time.Second
	r := newRig(t)
	if address := os.Getenv(childVariable); address != "" {
		var all []*witness
		for range ports {
			all = append(all, r.dial("tcp", address, port.Options{ReadTimeout: timeout}))
		}
		for _, w := range all {
			w.await(port.Connect)
		}
		for _, w := range all {
			r.must(w.Receive())
		}
		time.AfterFunc(20*time.Millisecond, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) })
		r.runFor(timeout)
		for _, w := range all {
			w.await(port.Read)
		}
		return
	}
	ln := r.netListen("tcp", "127.0.0.1:0")
	child, join := r.again(ln.Addr().String(), syscall.SysProcAttr{})
	var peers []net.Conn
	for range ports {
		peers = append(peers, r.netAccept(ln))
	}
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(child.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		t.Fatalf("the child did not stop: status %v, %v", status, err)
	}
	for _, c := range peers {
		r.send(c, "in time")
	}
	time.Sleep(timeout + timeout/10) // The pause is the subject.
	r.must(child.Signal(syscall.SIGCONT))
	join()
}

func TestNameOfALinkLocalAddressKeepsItsZone(t *testing.T) {
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	r, hosts := newRig(t), os.Getenv(childVariable)
	if hosts == "" {
		ns.Run("ip", "address", "add", "fe80::1/64", "dev", "lo", "nodad")
		hosts = filepath.Join(t.TempDir(), "hosts")
		r.must(os.WriteFile(hosts, []byte("fe80::1%lo zoned.test\n"), 0o600))
		_, join := r.again(hosts, syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS})
		join()
		return
	}
	r.must(syscall.Mount(hosts, "/etc/hosts", "", syscall.MS_BIND, "")) // Only this process sees its mounts.
	net.DefaultResolver.PreferGo = true                                 // The C library passes over a line with a zone.
	_, number, err := net.SplitHostPort(r.netListen("tcp6", "[::]:0").Addr().String())
	r.must(err)
	for _, network := range []string{"tcp", "tcp6"} {
		w := r.dial(network, "zoned.test:"+number, port.Options{})
		w.await(port.Connect)
		if w.RemoteAddr().String() != "[fe80::1%lo]:"+number {
			t.Errorf("connected to %v", w.RemoteAddr())
		}
	}
}
