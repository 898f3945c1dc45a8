package uring

import (
	"bytes"
	"errors"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/driver"
	"github.com/axle/axle/internal/driver/drivertest"
	"github.com/axle/axle/internal/leaktest"
)

const patience = 30 * time.Second

// start opens a driver for one test, or skips it with the reason.
func start(t *testing.T, c config) *Driver {
	t.Helper()
	leaktest.Check(t)
	d, err := c.open()
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d.(*Driver)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) { drivertest.RunReal(t, Open) }

// Here both queues overflow, there is a backlog, and every small send is batched.
func TestConformanceWhenCramped(t *testing.T) {
	drivertest.RunReal(t, config{requests: 2, results: 4, batch: 2}.open)
}

// until hands completions to done until that says so.
func until(t *testing.T, d *Driver, done func(*driver.Completion) bool) {
	t.Helper()
	var c driver.Completion
	for deadline := d.Elapsed() + patience; d.Elapsed() < deadline; must(t, d.Wait(deadline)) {
		for d.Next(&c) {
			must(t, c.Err)
			if done(&c) {
				return
			}
		}
	}
	t.Fatal("the completions did not come")
}

var loopback = driver.Endpoint{Addr: netip.MustParseAddrPort("127.0.0.1:0")}

// pairs returns n connections, as a client, its server, the next client and so on.
func pairs(t *testing.T, d *Driver, n int) (ends []driver.Socket) {
	listener, err := d.Listen(loopback, driver.Options{})
	must(t, err)
	defer d.Release(listener, false)
	d.Receive(listener, true)
	for range n {
		client, err := d.Connect(driver.Endpoint{Addr: d.Local(listener)}, driver.Options{})
		must(t, err)
		ends = append(ends, client)
		missing := 2
		until(t, d, func(c *driver.Completion) bool {
			if c.Op == driver.Accepted {
				ends = append(ends, c.Child)
			}
			missing--
			return missing == 0
		})
	}
	return ends
}

func send(t *testing.T, d *Driver, s driver.Socket, b []byte) {
	t.Helper()
	if _, err := d.Send(s, b, netip.AddrPort{}); !errors.Is(err, driver.ErrPending) {
		must(t, err)
	}
}

// Linux 5.19 takes a length of 0 as it stands, and so reports the end of the stream.
func TestReceiveNamesTheLengthOfItsBuffer(t *testing.T) {
	d := start(t, standard)
	s := pairs(t, d, 1)[0]
	must(t, d.Wait(driver.Poll))
	d.queueReceive(int32(s))
	i := slices.IndexFunc(d.ring.requests, func(r request) bool { return r.opcode == opReceive })
	if i < 0 || d.ring.requests[i].length != bufferSize {
		t.Errorf("no receive asks for %d bytes", bufferSize)
	}
}

func TestSendsOfATurnLeaveInOneBatch(t *testing.T) {
	d := start(t, standard)
	ends := pairs(t, d, 50)
	must(t, d.Wait(driver.Poll))
	before := d.ring.submitted
	for _, s := range ends {
		send(t, d, s, []byte("hello"))
	}
	if d.ring.submitted != before {
		t.Error("a send was submitted before the turn's end")
	}
	must(t, d.Wait(driver.Poll))
	sent := 0
	for c := new(driver.Completion); d.Next(c); {
		sent += c.N
	}
	if want := (len(ends) - d.config.directSends) * len("hello"); sent != want {
		t.Errorf("one Wait sent %d bytes, want %d", sent, want)
	}
}

func TestRunningOutOfBuffersLosesNothing(t *testing.T) {
	c := standard
	c.batch = 4
	d := start(t, c)
	d.config.batch = 16 // More receive in a turn than have a buffer.
	ends := pairs(t, d, 20)
	for _, s := range ends {
		d.Receive(s, true)
	}
	for round := range 20 {
		want := bytes.Repeat([]byte{byte(round)}, 1+round*500)
		got, missing := map[driver.Socket][]byte{}, len(ends)*len(want)
		for _, s := range ends {
			_, err := unix.Write(int(s), want)
			must(t, err)
		}
		until(t, d, func(c *driver.Completion) bool {
			got[c.Socket] = append(got[c.Socket], c.Data...)
			missing -= len(c.Data)
			return missing == 0
		})
		for _, s := range ends {
			if !bytes.Equal(got[s], want) {
				t.Fatalf("socket %d received %d bytes that are not the %d sent", s, len(got[s]), len(want))
			}
		}
	}
}

func TestReleaseLeaksNoBuffer(t *testing.T) {
	c := standard
	c.batch = 8
	d := start(t, c)
	for range 10 {
		ends := pairs(t, d, 3)
		for _, s := range ends {
			d.Receive(s, true)
			send(t, d, s, []byte("never taken"))
		}
		must(t, d.Wait(d.Elapsed()+patience))
		for i, s := range ends {
			d.Release(s, i%2 == 0)
		}
	}
	if c := new(driver.Completion); d.Next(c) {
		t.Fatalf("a released socket completed: %+v", c)
	}
	if d.receives != 0 {
		t.Errorf("%d receives are outstanding", d.receives)
	}
	// The ring of offers holds the latest, so they differ only if all came back.
	offered := map[uint16]bool{}
	for _, o := range d.buffers.offers {
		offered[o.id] = true
	}
	if len(offered) != int(c.batch) || uint32(d.buffers.offered) <= c.batch {
		t.Errorf("after %d offers, %d of %d buffers are on offer", d.buffers.offered, len(offered), c.batch)
	}
}

func TestRequestsOfABusyThreadHoldNothingUp(t *testing.T) {
	d := start(t, standard)
	ends := pairs(t, d, 2)
	listener, err := d.Listen(loopback, driver.Options{})
	must(t, err)
	at := driver.Endpoint{Addr: d.Local(listener)}

	var spinner sync.WaitGroup
	var over atomic.Bool
	defer spinner.Wait()
	defer over.Store(true)
	submitted := make(chan error)
	spinner.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for _, s := range []driver.Socket{listener, ends[0], ends[2]} {
			d.Receive(s, true)
			if fd := int32(s); d.sockets[fd].is(polled) {
				d.queueCancel(fd)
			}
		}
		for d.enter(driver.Poll); d.sockets[ends[0]].is(polled) || d.sockets[ends[2]].is(polled); {
			d.enter(time.Millisecond)
		}
		for submitted <- d.Wait(driver.Poll); !over.Load(); {
		}
	})
	must(t, <-submitted)

	send(t, d, ends[1], []byte("hello"))
	until(t, d, func(c *driver.Completion) bool { return string(c.Data) == "hello" })
	d.Release(listener, false)
	if _, err := d.Listen(at, driver.Options{}); err != nil {
		t.Errorf("the port is not free: %v", err)
	}
	d.Release(ends[0], false)
	d.Release(ends[2], true)
	for peer, want := range map[driver.Socket]error{ends[1]: nil, ends[3]: unix.ECONNRESET} {
		// The driver is not called, so it has no second chance.
		for n := -1; n < 0; { // A signal interrupts the poll.
			n, _ = unix.Poll([]unix.PollFd{{Fd: int32(peer), Events: unix.POLLIN}}, int(patience.Milliseconds()))
			if n == 0 {
				t.Fatal("a peer heard nothing")
			}
		}
		if n, err := unix.Read(int(peer), make([]byte, 1)); n > 0 || !errors.Is(err, want) {
			t.Errorf("a peer read %d, %v; want %v", n, err, want)
		}
	}
}

func TestCloseLeavesNoMapping(t *testing.T) {
	rings := func() int {
		maps, err := os.ReadFile("/proc/self/maps")
		if err != nil {
			t.Skip(err)
		}
		return bytes.Count(maps, []byte("io_uring"))
	}
	before := rings()
	d := start(t, standard)
	d.Receive(pairs(t, d, 1)[0], true)
	must(t, d.Wait(driver.Poll))
	if rings() == before {
		t.Skip("this kernel does not name its rings")
	}
	must(t, d.Close())
	if left := rings() - before; left > 0 || d.buffers.mapping != nil {
		t.Errorf("%d rings and %d bytes of buffers are still mapped", left, len(d.buffers.mapping))
	}
}

func TestErrorsOfSettingUpSayWhatIsWrong(t *testing.T) {
	for _, test := range []struct {
		errno       unix.Errno
		says        string
		unsupported bool
	}{
		{unix.ENOSYS, "has no io_uring", true},
		{unix.EPERM, "kernel.io_uring_disabled", true},
		{unix.EACCES, "security module", true},
		{unix.EINVAL, "Linux 5.19", true},
		{unix.ENOMEM, "ulimit -l", false},
		{unix.EMFILE, "too many open files", false},
	} {
		err := explain(errors.Join(os.NewSyscallError("io_uring_setup", test.errno)))
		if !errors.Is(err, test.errno) || errors.Is(err, errors.ErrUnsupported) != test.unsupported ||
			!strings.Contains(err.Error(), test.says) {
			t.Errorf("%v became %q", test.errno, err)
		}
	}
}

// The filter is a container's in small, and lasts as long as its one thread.
func TestForbiddenCallIsReportedAndLeaksNothing(t *testing.T) {
	start(t, standard)
	for _, call := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_REGISTER, unix.SYS_IO_URING_ENTER} {
		var unfiltered, err error
		var thread sync.WaitGroup
		thread.Go(func() {
			runtime.LockOSThread()
			unfiltered = forbid(call)
			if unfiltered == nil {
				_, err = Open()
			}
		})
		thread.Wait()
		if unfiltered != nil {
			t.Skipf("no seccomp filter: %v", unfiltered)
		}
		if !errors.Is(err, errors.ErrUnsupported) || !errors.Is(err, unix.EPERM) {
			t.Errorf("without system call %d, Open: %v", call, err)
		}
	}
}

func forbid(call uint32) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

func TestStructsHaveTheKernelsLayout(t *testing.T) {
	for name, got := range map[string][2]uintptr{
		"request":            {unsafe.Sizeof(request{}), 64},
		"request.tag":        {unsafe.Offsetof(request{}.tag), 32},
		"result":             {unsafe.Sizeof(result{}), 16},
		"params":             {unsafe.Sizeof(params{}), 120},
		"params.cq":          {unsafe.Offsetof(params{}.cq), 80},
		"waitArgument":       {unsafe.Sizeof(waitArgument{}), 24},
		"bufferRegistration": {unsafe.Sizeof(bufferRegistration{}), 40},
		"offer":              {unsafe.Sizeof(offer{}), 16},
	} {
		if got[0] != got[1] {
			t.Errorf("%s: %d, want %d", name, got[0], got[1])
		}
	}
}

func TestPollsFollowTheLoopToItsThread(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d := start(t, standard)
	ends := pairs(t, d, 1)
	must(t, d.Wait(driver.Poll))
	d.Receive(ends[1], true)

	var mover sync.WaitGroup
	mover.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for range 4 * stableAfter {
			send(t, d, ends[0], []byte("hello"))
			until(t, d, func(c *driver.Completion) bool { return c.Op == driver.Received })
		}
		if got, want := int(d.sockets[ends[1]].thread), unix.Gettid(); got != want {
			t.Errorf("the poll is on thread %d, and the loop on %d", got, want)
		}
		if polls := d.ring.submitted; polls > 8*stableAfter {
			t.Errorf("%d requests were made for %d messages", polls, 4*stableAfter)
		}
	})
	mover.Wait()
}
