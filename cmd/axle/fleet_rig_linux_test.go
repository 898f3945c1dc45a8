package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// A fleetSize is how large the tests of a fleet are. AXLE_FLEET_TARGETS sets it.
type fleetSize struct {
	targets     int
	period, ttl time.Duration
}

func sizeOfFleet(t *testing.T) fleetSize {
	text, set := os.LookupEnv("AXLE_FLEET_TARGETS")
	if !set {
		return fleetSize{targets: 130, period: 1500 * time.Millisecond, ttl: 6 * time.Second}
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 100 {
		t.Fatalf("AXLE_FLEET_TARGETS is %q, want a number from 100", text)
	}
	return fleetSize{targets: n, period: 4 * time.Second, ttl: 8 * time.Second}
}

// witnesses are TCP targets that note who polls them, and when.
type witnesses struct {
	port int

	mu   sync.Mutex
	seen map[netip.Addr]*sighting

	// The clock by which gaps are measured leaves out the times in which the whole machine stalled.
	readAt  time.Time
	stalled time.Duration
}

// now is called with mu held, and at least every stallTick while this process runs.
func (w *witnesses) now() time.Time {
	last := w.readAt
	w.readAt = time.Now()
	w.stalled += max(w.readAt.Sub(last)-4*stallTick, 0)
	return w.readAt.Add(-w.stalled)
}

const stallTick = 50 * time.Millisecond

func (w *witnesses) lockedNow() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now()
}

type sighting struct {
	at      time.Time
	by      string
	streak  int // polls in a row by that member, since the last reset
	longest time.Duration
}

func newWitnesses(t *testing.T, n int) *witnesses {
	// One socket takes every loopback address, and nothing from another interface.
	onLoopback := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) (err error) {
		if cerr := c.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), "lo") }); cerr != nil {
			return cerr
		}
		return err
	}}
	l, err := onLoopback.Listen(context.Background(), "tcp4", ":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	w := &witnesses{port: l.Addr().(*net.TCPAddr).Port, seen: map[netip.Addr]*sighting{}, readAt: time.Now()}
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(stallTick) {
			w.lockedNow()
		}
	}()
	for i := range n {
		w.seen[netip.AddrFrom4([4]byte{127, byte(1 + i>>16), byte(i >> 8), byte(i)})] = new(sighting)
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go w.serve(conn)
		}
	}()
	return w
}

func (w *witnesses) serve(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience)) // fails only on a closed connection
	member, err := bufio.NewReaderSize(conn, 32).ReadString('\n')
	if err != nil {
		return
	}
	w.note(conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(), strings.TrimSpace(member))
	fmt.Fprintln(conn, "ok")
}

func (w *witnesses) note(target netip.Addr, member string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, now := w.seen[target], w.now()
	if !s.at.IsZero() {
		s.longest = max(s.longest, now.Sub(s.at))
	}
	if s.by != member {
		s.streak = 0
	}
	s.at, s.by = now, member
	s.streak++
}

func (w *witnesses) each(fn func(netip.Addr, *sighting)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for target, s := range w.seen {
		fn(target, s)
	}
}

// A fleet is real processes that poll witnesses, and their etcd.
type fleet struct {
	fleetSize
	t             *testing.T
	etcd          *testserver.EtcdCluster
	witnesses     *witnesses
	addresses     []string
	source        string // the keys of the check that give its targets
	program, file string
	args          []string
	members       map[string]*process
	secrets       map[string]string // the file that holds each member's name
}

func newFleet(t *testing.T, size fleetSize, o testserver.EtcdOptions) *fleet {
	f := &fleet{
		fleetSize: size, t: t, etcd: testserver.Etcd(t, o), witnesses: newWitnesses(t, size.targets),
		args: []string{anyPort, "--cluster.ttl=" + size.ttl.String()}, members: map[string]*process{}, secrets: map[string]string{},
		program: command(t).Path, file: newFile(t, "axle.yml", ""),
	}
	f.witnesses.each(func(target netip.Addr, _ *sighting) {
		f.addresses = append(f.addresses, fmt.Sprintf("%v:%d", target, f.witnesses.port))
	})
	f.source = "targets: ['" + strings.Join(f.addresses, "', '") + "']"
	for _, url := range f.etcd.URLs() {
		f.args = append(f.args, "--cluster.etcd="+url)
	}
	if o.TLS {
		access := fmt.Sprintf("{username: root, password: %q, tls_config: {ca_file: %q}}", o.Password, f.etcd.CAFile)
		f.args = append(f.args, "--cluster.config.file="+newFile(t, "etcd.yml", access))
	}
	return f
}

// command returns a member's command. All have one configuration, and each has its name in its working directory.
func (f *fleet) command(name string) *exec.Cmd {
	replace(f.t, f.file, fmt.Sprintf(`
modules:
  hello: {prober: tcp, timeout: 30s, allow_targets: [127.0.0.0/8], tcp: {query_response: [{send_secret_file: name}, {expect: ok}]}}
checks:
  - {module: hello, every: %v, %s}
`, f.period, f.source))
	f.secrets[name] = newFile(f.t, "name", name)
	return exec.Command("env", slices.Concat([]string{"-C", filepath.Dir(f.secrets[name]), f.program, f.file, "--cluster.member=" + name}, f.args)...)
}

func (f *fleet) add(names ...string) {
	for _, name := range names {
		f.members[name] = launch(f.t, f.command(name)).listening()
	}
}

// keepsGapsWithin watches the targets for longer than the bound. A target that is not polled at all counts too.
func (f *fleet) keepsGapsWithin(bound time.Duration, while string, meanwhile func()) {
	f.t.Helper()
	began := f.witnesses.lockedNow()
	for f.witnesses.lockedNow().Sub(began) < bound+f.period {
		meanwhile()
	}
	var longest time.Duration
	f.witnesses.each(func(_ netip.Addr, s *sighting) {
		longest, s.longest = max(longest, s.longest, f.witnesses.now().Sub(cmp.Or(s.at, began))), 0
	})
	f.t.Logf("while %s the longest gap is %v, of at most %v", while, longest.Round(time.Millisecond), bound)
	if longest > bound {
		f.t.Errorf("while %s a target went unpolled for too long", while)
	}
}

func (f *fleet) passPeriod() { time.Sleep(f.period) }

// settle waits until every target has been polled three times in a row by one
// of the members, and each member has some. It returns the owners, and the
// longest gap that a target has seen since the last call.
func (f *fleet) settle(members ...string) (owners map[netip.Addr]string, longest time.Duration) {
	f.t.Helper()
	f.witnesses.each(func(_ netip.Addr, s *sighting) { s.streak = 0 })
	f.members[members[0]].await(fmt.Sprint("one owner for each target among ", members), func() bool {
		time.Sleep(f.period / 10)
		owners = map[netip.Addr]string{}
		active := map[string]bool{}
		f.witnesses.each(func(target netip.Addr, s *sighting) {
			if s.streak >= 3 && slices.Contains(members, s.by) {
				owners[target], active[s.by] = s.by, true
			}
		})
		return len(owners) == f.targets && len(active) == len(members)
	})
	f.witnesses.each(func(_ netip.Addr, s *sighting) {
		longest, s.longest = max(longest, s.longest), 0
	})
	return owners, longest
}

// settlesWithGapsOf is settle with a bound on the gaps.
func (f *fleet) settlesWithGapsOf(bound time.Duration, after string, members ...string) map[netip.Addr]string {
	f.t.Helper()
	owners, longest := f.settle(members...)
	f.t.Logf("after %s the longest gap is %v, of at most %v", after, longest.Round(time.Millisecond), bound)
	if longest > bound {
		f.t.Errorf("after %s a target went unpolled for too long", after)
	}
	return owners
}

func (f *fleet) allShow(path string, parts ...string) {
	f.t.Helper()
	for _, p := range f.members {
		p.shows(path, parts...)
	}
}
