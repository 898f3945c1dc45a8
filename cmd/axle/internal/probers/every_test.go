package probers_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"reflect"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/testserver"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func moduleFor(t testing.TB, module string) *probe.Module {
	return probetest.Module(t, probers.Table, module)
}

// eachWait runs test for each way in which a prober waits for a server that never speaks. The server
// tells of each connection as it begins and ends.
func eachWait(t *testing.T, test func(t *testing.T, q probe.Request, began, ended <-chan struct{})) {
	t.Helper()
	eachProber(t, subject.onStreams, func(t *testing.T, s subject) {
		t.Parallel()
		address, began, ended := probetest.SilentOn(t, s.network, listenAddress(t, s.network))
		test(t, probe.Request{Module: moduleFor(t, s.module(s.waits)), Target: s.scheme + address, Timeout: probetest.Patient}, began, ended)
	})
	eachTLSUser(t, always, func(t *testing.T, u tlsUser) {
		address, began, ended := probetest.SilentOn(t, u.network(), listenAddress(t, u.network()))
		test(t, u.request(t, "{insecure_skip_verify: true}", address), began, ended)
	})
}

func TestTimeoutEndsTheConnection(t *testing.T) {
	t.Parallel()
	eachWait(t, func(t *testing.T, q probe.Request, began, ended <-chan struct{}) {
		q.Timeout = probetest.Hasty
		result := newRig(t).Do(q)
		probetest.WantReason(t, result, probe.Timeout, result.Step)
		if result.Duration < probetest.Hasty {
			t.Errorf("it ended after %v", result.Duration)
		}
		if len(began) > 0 { // on a slow machine the time can be up before that
			<-ended
		}
	})
}

func TestCancelEndsTheConnectionAndReportsOnce(t *testing.T) {
	eachWait(t, func(t *testing.T, q probe.Request, began, ended <-chan struct{}) {
		results, cancel := newRig(t).Begin(q)
		<-began
		cancel()
		result := <-results
		probetest.WantReason(t, result, probe.Canceled, 0)
		<-ended
		cancel()
		if len(results) > 0 {
			t.Error("done was called twice")
		}
		if _, judged := probetest.Series(t, result)["probe_success"]; judged {
			t.Error("a cancelled probe has probe_success")
		}
	})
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
	eachWait(t, func(t *testing.T, q probe.Request, began, _ <-chan struct{}) {
		l, err := axle.New(axle.Options{})
		if err != nil {
			t.Fatal(err)
		}
		p := probe.NewProcess(probe.Options{})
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
			t.Errorf("got %v", reasons)
		}
	})
}

func TestNoSourcePortIsAShortage(t *testing.T) {
	err := &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}, Err: syscall.EADDRNOTAVAIL}
	if got := probe.ReasonOf(err); got != probe.Local {
		t.Errorf("with a source address, %v is %s", err, got)
	}
}

// The kernel gives the same error for both.
func TestMissingIPv6IsNotAShortageOfPorts(t *testing.T) {
	t.Parallel()
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	ns.Sysctl("ipv6/conf/lo/disable_ipv6", "1")
	r := newRig(t)
	eachProber(t, subject.onNetwork, func(t *testing.T, s subject) {
		result := r.Probe(s.module(), s.at("[::1]", "1"))
		probetest.WantReason(t, result, probe.Unreachable, result.Step)
	})
}

func TestNameBeyondASCIIIsConvertedAndJudgedAsThat(t *testing.T) {
	eachProber(t, subject.onNetwork, func(t *testing.T, s subject) {
		for _, item := range []string{"BÜCHER.test", "xn--bcher-kva.test"} {
			m, _ := loadModule(t, "{allow_targets: ["+item+"], "+s.module()[1:])
			if host, _, err := m.Kind.Endpoint(s.at("Bücher.test", "1")); host != "xn--bcher-kva.test" {
				t.Errorf("it dials %q: %v", host, err)
			}
			if yes, no := m.Refusal(s.at("Bücher.test", "1")), m.Refusal(s.at("bucher.test", "1")); yes != "" || no == "" {
				t.Errorf("with %s the refusals are %q and %q", item, yes, no)
			}
		}
	})
}

func TestResultIsSmallAndGivesItsSamplesWithoutAllocating(t *testing.T) {
	if size := reflect.TypeFor[probe.Result]().Size(); size > 56 {
		t.Errorf("a Result has %d bytes", size)
	}
	result := newRig(t).Probe(probetest.TCP(`{expect: hello}`), probetest.Saying(t, "hello\n"))
	probetest.WantReason(t, result, probe.None, 0)
	if !reflect.ValueOf(result).FieldByName("detail").IsNil() {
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

// A condition on a metric that its prober denies giving gets a warning, which fails --config.strict.
func TestProberWithCheckRevokedSaysThatItGivesThoseMetrics(t *testing.T) {
	eachProber(t, func(s subject) bool { return s.keyEndingIn("check_revoked") != "" }, func(t *testing.T, s subject) {
		kind, predictable := moduleFor(t, s.module()).Kind.(probe.Predictable)
		for _, metric := range revocation.Metrics {
			if predictable && !kind.Gives(metric.Name) {
				t.Errorf("it says that it never gives %s", metric.Name)
			}
		}
	})
}
