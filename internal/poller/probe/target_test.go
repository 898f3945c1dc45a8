package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/internal/poller/fakebmc"
	"github.com/axle/axle/internal/poller/probe/sensor"
	"github.com/axle/axle/internal/testserver"
)

// waiters are modules that wait for a silent peer, each with what to put before its address.
var waiters = map[string]string{
	tcp(`{expect: never}`): "",
	`{prober: tcp, tcp: {tls: true, tls_config: {insecure_skip_verify: true}}}`: "",
	`{prober: http}`: "",
	`{prober: http, http: {tls_config: {insecure_skip_verify: true}}}`: "https://",
	`{prober: redfish}`: "http://",
}

func TestTimeoutEndsTheConnection(t *testing.T) {
	for module, scheme := range waiters {
		t.Run(module, func(t *testing.T) {
			t.Parallel()
			address, began, ended := silent(t)
			result := newRig(t).do(Request{Module: moduleFor(t, module), Target: scheme + address, Timeout: hasty})
			if wantReason(t, result, Timeout, result.Step); result.Duration < hasty {
				t.Errorf("it ended after %v", result.Duration)
			}
			if len(began) > 0 { // on a slow machine the time can be up before that
				<-ended
			}
		})
	}
}

func TestCancelEndsTheConnectionAndReportsOnce(t *testing.T) {
	for module, scheme := range waiters {
		t.Run(module, func(t *testing.T) {
			address, began, ended := silent(t)
			r := newRig(t)
			results, cancel := r.begin(Request{Module: moduleFor(t, module), Target: scheme + address, Timeout: patient})
			<-began
			cancel()
			result := <-results
			wantReason(t, result, Canceled, 0)
			<-ended
			if cancel(); len(results) > 0 {
				t.Error("done was called twice")
			}
			if _, judged := series(t, result)["probe_success"]; judged {
				t.Error("a cancelled probe has probe_success")
			}
		})
	}
}

func TestStartCancelsTheRunBeforeAndNeverCallsBackInside(t *testing.T) {
	r := newRig(t)
	target := r.prober.NewTarget(r.loop, Request{Module: moduleFor(t, `{prober: tcp}`), Target: "no-port", Timeout: patient})
	results := make(chan Result, 2)
	r.on(func() {
		for range 2 {
			target.Start(func(result Result) { results <- result })
		}
		if len(results) > 0 {
			t.Error("done was called inside Start")
		}
	})
	wantReason(t, <-results, Canceled, 0)
	wantReason(t, <-results, Parse, 0)
}

func TestClosingTheLoopEndsEveryProbe(t *testing.T) {
	for module, scheme := range waiters {
		address, began, _ := silent(t)
		l, err := axle.New(axle.Options{})
		if err != nil {
			t.Fatal(err)
		}
		p, q := New(Options{}), Request{Module: moduleFor(t, module), Target: scheme + address, Timeout: patient}
		var reasons []Reason
		p.Start(l, q, func(first Result) {
			p.Start(l, q, func(second Result) { reasons = append(reasons, first.Reason, second.Reason) })
		})
		go func() {
			<-began
			l.Stop()
		}()
		if err := errors.Join(l.Run(t.Context()), l.Close(), p.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(reasons, []Reason{Canceled, Canceled}) {
			t.Errorf("%s: got %v", module, reasons)
		}
	}
}

func TestFullLaneIsThePollersOwnTroubleAndStarvesNoOther(t *testing.T) {
	r := newRig(t)
	r.prober.limits[httpLane] = 1
	address, began, _ := silent(t)
	q := Request{Module: moduleFor(t, `{prober: http}`), Target: address, Timeout: patient}
	first, cancel := r.begin(q)
	<-began
	wantReason(t, r.do(Request{Module: q.Module, Target: address, Timeout: hasty}), Local, 0)
	wantReason(t, r.probe(`{prober: file}`, tempFile(t, "n", "1")), None, 0)
	next, _ := r.begin(Request{Module: q.Module, Target: testserver.ClosedAddr(t), Timeout: patient})
	cancel()
	wantReason(t, <-first, Canceled, 0)
	wantReason(t, <-next, Refused, 0)
}

func TestHungReadTimesOutAndIsNotRepeated(t *testing.T) {
	r := newRig(t)
	target := r.prober.NewTarget(r.loop, Request{Module: moduleFor(t, `{prober: file}`), Timeout: hasty})
	var reads atomic.Int32
	release := make(chan struct{})
	poll := func() error {
		verdicts := make(chan error)
		r.on(func() {
			coro.Spawn(r.loop, func(c *coro.Co) error {
				run := &run{target: target, co: c, started: r.loop.Now()}
				run.read(func(context.Context, *sensor.Set) error {
					reads.Add(1)
					<-release
					return nil
				})
				verdicts <- run.err
				return nil
			})
		})
		return <-verdicts
	}
	for range 3 {
		if err := poll(); err == nil || reasonFor(err) != Timeout {
			t.Errorf("got %v", err)
		}
	}
	if n := reads.Load(); n > 1 {
		t.Errorf("%d reads hang", n)
	}
	close(release)
	eventually(t, "the target is read again", func() bool { return poll() == nil })
}

func TestUnreadableFileOfTheModuleIsThePollersOwnTrouble(t *testing.T) {
	r := newRig(t)
	bmc := startBMC(t, fakebmc.Options{})
	for _, module := range []string{
		tcp(`{send_secret_file: missing.txt}`),
		`{prober: tcp, tcp: {tls: true, tls_config: {ca_file: missing.txt}}}`,
		`{prober: http, http: {body_file: missing.txt}}`,
		`{prober: http, http: {bearer_token_file: missing.txt}}`,
		`{prober: http, http: {tls_config: {ca_file: missing.txt}}}`,
		`{prober: redfish, redfish: {username: a, password_file: missing.txt}}`,
		`{prober: redfish, redfish: {basic_auth: {username: a, password_file: missing.txt}}}`,
	} {
		target := bmc.url
		if strings.Contains(module, "tcp") {
			target = strings.TrimPrefix(target, "http://")
		}
		result := r.probe(module, target)
		if _, judged := series(t, result)["probe_success"]; result.Reason != Local || judged || !strings.Contains(result.Message(), "missing.txt") {
			t.Errorf("%s: %s: %s", module, result.Reason, result.Message())
		}
	}
}

func TestReasonsOfSystemErrors(t *testing.T) {
	for errno, want := range map[syscall.Errno]Reason{
		syscall.EMFILE: Local, syscall.ENFILE: Local, syscall.EADDRNOTAVAIL: Local, syscall.ENOBUFS: Local,
		syscall.EHOSTUNREACH: Unreachable, syscall.ENETUNREACH: Unreachable, syscall.EACCES: Unreachable,
		syscall.ETIMEDOUT: Timeout, syscall.ECONNRESET: Closed, syscall.EPIPE: Closed, syscall.ECONNREFUSED: Refused,
	} {
		err := &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", errno)}
		if got := reasonFor(during("connecting", err)); got != want {
			t.Errorf("%v is %s, want %s", err, got, want)
		}
	}
	if err := blame(DNS, &net.DNSError{Err: fmt.Sprint("socket: ", syscall.EMFILE)}); reasonFor(err) != Local {
		t.Errorf("%v is %s", err, reasonFor(err))
	}
}

func TestMissingIPv6IsNotAShortageOfPorts(t *testing.T) {
	err := &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}, Err: syscall.EADDRNOTAVAIL}
	if got := reasonFor(err); got != Local {
		t.Errorf("with a source address, %v is %s", err, got)
	}
	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil {
		listener.Close()
		return // the rest needs a machine without IPv6, as in "unshare -n"
	}
	r := newRig(t)
	wantReason(t, r.probe(`{prober: tcp}`, "[::1]:1"), Unreachable, 0)
	wantReason(t, r.probe(`{prober: http}`, "[::1]:1"), Unreachable, 0)
}

func TestResultIsSmallAndGivesItsSamplesWithoutAllocating(t *testing.T) {
	if size := reflect.TypeFor[Result]().Size(); size > 56 {
		t.Errorf("a Result has %d bytes", size)
	}
	result := newRig(t).probe(tcp(`{expect: hello}`), saying(t, "hello\n"))
	if wantReason(t, result, None, 0); result.detail != nil {
		t.Error("a plain dialogue that passed has a detail")
	}
	samples := make([]Sample, 0, 16)
	evicted := Result{Reason: Timeout}
	if n := testing.AllocsPerRun(100, func() { samples = evicted.AppendSamples(result.AppendSamples(samples[:0])) }); n >= 1 {
		t.Errorf("%v allocations", n)
	}
	wantSeries(t, evicted, map[string]float64{"probe_success": 0, "probe_failure_info{reason=timeout,step=0}": 1})
}

func TestReasonsAreKeptForGood(t *testing.T) {
	got := ""
	for r := DNS; r <= Canceled; r++ {
		got += " " + r.String()
	}
	if want := " dns refused unreachable timeout tls closed rejected mismatch status auth limit parse local canceled"; got != want {
		t.Errorf("got %s", got)
	}
}
