package probers_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func moduleFor(t testing.TB, module string) *probe.Module {
	return probetest.Module(t, probers.Table, module)
}

// waiters are modules that wait for a silent peer, each with what to put before its address.
var waiters = map[string]string{
	probetest.TCP(`{expect: never}`):                                            "",
	`{prober: tcp, tcp: {tls: true, tls_config: {insecure_skip_verify: true}}}`: "",
	`{prober: http}`: "",
	`{prober: http, http: {tls_config: {insecure_skip_verify: true}}}`: "https://",
	`{prober: redfish}`: "http://",
}

func TestTimeoutEndsTheConnection(t *testing.T) {
	for module, scheme := range waiters {
		t.Run(module, func(t *testing.T) {
			t.Parallel()
			address, began, ended := probetest.Silent(t)
			result := newRig(t).Do(probe.Request{Module: moduleFor(t, module), Target: scheme + address, Timeout: probetest.Hasty})
			if probetest.WantReason(t, result, probe.Timeout, result.Step); result.Duration < probetest.Hasty {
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
			address, began, ended := probetest.Silent(t)
			r := newRig(t)
			results, cancel := r.Begin(probe.Request{Module: moduleFor(t, module), Target: scheme + address, Timeout: probetest.Patient})
			<-began
			cancel()
			result := <-results
			probetest.WantReason(t, result, probe.Canceled, 0)
			<-ended
			if cancel(); len(results) > 0 {
				t.Error("done was called twice")
			}
			if _, judged := probetest.Series(t, result)["probe_success"]; judged {
				t.Error("a cancelled probe has probe_success")
			}
		})
	}
}

func TestStartCancelsTheRunBeforeAndNeverCallsBackInside(t *testing.T) {
	r := newRig(t)
	target := r.NewTarget(probe.Request{Module: moduleFor(t, `{prober: tcp}`), Target: "no-port", Timeout: probetest.Patient})
	results := make(chan probe.Result, 2)
	r.On(func() {
		for range 2 {
			target.Start(func(result probe.Result) { results <- result })
		}
		if len(results) > 0 {
			t.Error("done was called inside Start")
		}
	})
	probetest.WantReason(t, <-results, probe.Canceled, 0)
	probetest.WantReason(t, <-results, probe.Parse, 0)
}

func TestClosingTheLoopEndsEveryProbe(t *testing.T) {
	for module, scheme := range waiters {
		address, began, _ := probetest.Silent(t)
		l, err := axle.New(axle.Options{})
		if err != nil {
			t.Fatal(err)
		}
		p, q := probe.NewProcess(probe.Options{}), probe.Request{Module: moduleFor(t, module), Target: scheme + address, Timeout: probetest.Patient}
		env := p.NewEnv(l)
		var reasons []probe.Reason
		env.Start(q, func(first probe.Result) {
			env.Start(q, func(second probe.Result) { reasons = append(reasons, first.Reason, second.Reason) })
		})
		go func() {
			<-began
			l.Stop()
		}()
		if err := errors.Join(l.Run(t.Context()), l.Close(), p.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(reasons, []probe.Reason{probe.Canceled, probe.Canceled}) {
			t.Errorf("%s: got %v", module, reasons)
		}
	}
}

func TestUnreadableFileOfTheModuleIsThePollersOwnTrouble(t *testing.T) {
	r := newRig(t)
	bmc := probetest.Web(t, fakebmc.New(fakebmc.Options{}).ServeHTTP)
	for _, module := range []string{
		probetest.TCP(`{send_secret_file: missing.txt}`),
		`{prober: tcp, tcp: {tls: true, tls_config: {ca_file: missing.txt}}}`,
		`{prober: http, http: {body_file: missing.txt}}`,
		`{prober: http, http: {bearer_token_file: missing.txt}}`,
		`{prober: http, http: {tls_config: {ca_file: missing.txt}}}`,
		`{prober: redfish, redfish: {username: a, password_file: missing.txt}}`,
		`{prober: redfish, redfish: {basic_auth: {username: a, password_file: missing.txt}}}`,
	} {
		target := bmc
		if strings.Contains(module, "tcp") {
			target = strings.TrimPrefix(target, "http://")
		}
		result := r.Probe(module, target)
		if _, judged := probetest.Series(t, result)["probe_success"]; result.Reason != probe.Local || judged || !strings.Contains(result.Message(), "missing.txt") {
			t.Errorf("%s: %s: %s", module, result.Reason, result.Message())
		}
	}
}

func TestMissingIPv6IsNotAShortageOfPorts(t *testing.T) {
	err := &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}, Err: syscall.EADDRNOTAVAIL}
	if got := probe.ReasonOf(err); got != probe.Local {
		t.Errorf("with a source address, %v is %s", err, got)
	}
	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil {
		listener.Close()
		return // the rest needs a machine without IPv6, as in "unshare -n"
	}
	r := newRig(t)
	probetest.WantReason(t, r.Probe(`{prober: tcp}`, "[::1]:1"), probe.Unreachable, 0)
	probetest.WantReason(t, r.Probe(`{prober: http}`, "[::1]:1"), probe.Unreachable, 0)
}

func TestResultIsSmallAndGivesItsSamplesWithoutAllocating(t *testing.T) {
	if size := reflect.TypeFor[probe.Result]().Size(); size > 56 {
		t.Errorf("a Result has %d bytes", size)
	}
	result := newRig(t).Probe(probetest.TCP(`{expect: hello}`), probetest.Saying(t, "hello\n"))
	if probetest.WantReason(t, result, probe.None, 0); !reflect.ValueOf(result).FieldByName("detail").IsNil() {
		t.Error("a plain dialogue that passed has a detail")
	}
	samples := make([]probe.Sample, 0, 16)
	evicted := probe.Result{Reason: probe.Timeout}
	if n := testing.AllocsPerRun(100, func() { samples = evicted.AppendSamples(result.AppendSamples(samples[:0])) }); n >= 1 {
		t.Errorf("%v allocations", n)
	}
	probetest.WantSeries(t, evicted, map[string]float64{"probe_success": 0, "probe_failure_info{reason=timeout,step=0}": 1})
}

// kindOf is a kind of prober that is nothing but its Prober.
type kindOf struct {
	probe.Kind
	prober probe.Prober
}

func (k kindOf) Open(*probe.Env, *probe.Module) probe.Prober { return k.prober }

func moduleOf(p probe.Prober) *probe.Module {
	return &probe.Module{Kind: kindOf{prober: p}, Digest: rand.Text()}
}

func TestFullLaneIsThePollersOwnTroubleAndStarvesNoOther(t *testing.T) {
	r, lane, began := newRig(t), &probe.Lane{Name: "waits", Limit: 1}, make(chan struct{})
	m := moduleOf(probe.Func(func(r *probe.Run) error {
		hangs := r.Target == "hangs"
		return r.OffLoop(lane, func(ctx context.Context, _ *probe.Report) error {
			if hangs {
				close(began)
				<-ctx.Done()
			}
			return ctx.Err()
		})
	}))
	first, cancel := r.Begin(probe.Request{Module: m, Target: "hangs", Timeout: probetest.Patient})
	<-began
	probetest.WantReason(t, r.Do(probe.Request{Module: m, Timeout: probetest.Hasty}), probe.Local, 0)
	probetest.WantReason(t, r.Probe(`{prober: file}`, probetest.TempFile(t, "n", "1")), probe.None, 0)
	next, _ := r.Begin(probe.Request{Module: m, Timeout: probetest.Patient})
	cancel()
	probetest.WantReason(t, <-first, probe.Canceled, 0)
	probetest.WantReason(t, <-next, probe.None, 0)
}

func TestHungReadTimesOutAndIsNotRepeated(t *testing.T) {
	var reads atomic.Int32
	r, release := newRig(t), make(chan struct{})
	target := r.NewTarget(probe.Request{Timeout: probetest.Hasty, Module: moduleOf(sensor.Reader(func(context.Context, string, *probe.Report) error {
		reads.Add(1)
		<-release
		return nil
	}))})
	for range 3 {
		probetest.WantReason(t, r.Again(target), probe.Timeout, 0)
	}
	if n := reads.Load(); n > 1 {
		t.Errorf("%d reads hang", n)
	}
	close(release)
	probetest.Eventually(t, "the target is read again", func() bool { return r.Again(target).Reason == probe.None })
}
