package port_test

import (
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/port"
)

// exhaustDescriptors lets the process open no more, until restore is called.
func exhaustDescriptors(r *rig) (restore func()) {
	var limit syscall.Rlimit
	r.must(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	r.must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 0, Max: limit.Max}))
	restore = func() { r.must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
	r.Cleanup(restore)
	return restore
}

func TestListenerOutOfDescriptorsSaysSoOnceAndRecovers(t *testing.T) {
	var log logBook
	r := newRigWith(t, axle.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	r.must(err)
	r.own(os.NewFile(uintptr(fd), "client"))
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{})

	restore := exhaustDescriptors(r)
	r.must(syscall.Connect(fd, &syscall.SockaddrInet4{Addr: loopback4.As4(), Port: ln.LocalAddr().(*net.TCPAddr).Port}))
	r.until("the report", func() bool { return log.String() != "" })
	before := r.loop.Stats().Turns
	r.runFor(100 * time.Millisecond)
	if turns := r.loop.Stats().Turns - before; turns > 50 {
		t.Errorf("the listener spun for %d turns", turns)
	}
	dialled := r.dial("tcp", ln.LocalAddr().String(), port.Options{})
	dialled.await(port.Failed)
	r.wantErr("Dial", dialled.Err(), syscall.EMFILE)

	restore()
	next().wantKinds(port.Accept)
	if got := log.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "too many open files") {
		t.Errorf("the log says:\n%s", got)
	}
}

func TestNineThousandConnectionsGiveEveryDescriptorBack(t *testing.T) {
	const connections, atOnce = 9000, 100
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil || limit.Cur < 2*connections+100 {
		t.Skipf("the limit of %d descriptors is too low", limit.Cur)
	}
	r := newRig(t)
	t.Run("open", func(t *testing.T) {
		leaktest.Check(t) // The loop stays open, so the ports themselves must close.
		r := &rig{t, r.loop}
		ln := r.listen("tcp", "127.0.0.1:0", echo, port.Options{})
		var clients []*port.Port
		var answered int
		var handle port.Handler
		dial := func() {
			p := port.Dial(r.loop, "tcp", ln.LocalAddr().String(), handle, port.Options{})
			r.write(p, "x")
			r.must(p.Receive())
			clients = append(clients, p)
		}
		handle = func(e port.Event) bool {
			r.must(e.Err)
			if e.Kind == port.Read {
				answered++
				if len(clients) < connections {
					dial()
				}
			}
			return false
		}
		for range atOnce {
			dial()
		}
		r.until("every echo", func() bool { return answered == connections })
		if got := r.loop.Stats().Ports; got != 2*connections+1 {
			t.Errorf("%d ports are open", got)
		}
		for _, p := range clients {
			p.Abort() // which leaves no source port in TIME_WAIT for other tests
		}
		r.must(ln.Close())
		r.must(r.loop.RunUntilIdle(t.Context()))
	})
}

func TestInputThatCameDuringAStallBeatsItsTimeout(t *testing.T) {
	const connections, timeout = 600, 50 * time.Millisecond
	r := newRig(t)
	if r.loop.Backend() == axle.Portable {
		t.Skip("its goroutines may report input later than the timer")
	}
	ln, next := r.server("tcp", "127.0.0.1:0", port.Options{ReadTimeout: timeout})
	var peers []net.Conn
	var ports []*witness
	for range connections {
		peers, ports = append(peers, r.netDial(ln.LocalAddr())), append(ports, next())
	}
	r.loop.Defer(func() {
		for i, w := range ports {
			r.must(w.Receive())
			r.send(peers[i], "x")
		}
		time.Sleep(2 * timeout)
	})
	for _, w := range ports {
		w.await(port.Read)
	}
}
