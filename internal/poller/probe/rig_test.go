package probe

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
	"github.com/axle/axle/internal/poller/config"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

const (
	patient = 30 * time.Second       // for probes that must not time out
	hasty   = 100 * time.Millisecond // for those that must
)

// rig is a prober on a running loop. Its resolver knows only the hosts file.
type rig struct {
	testing.TB
	loop   *axle.Loop
	prober *Prober
}

func newRig(t testing.TB) *rig {
	t.Helper()
	l, err := axle.New(axle.Options{Workers: LoopWorkers})
	if err != nil {
		t.Fatal(err)
	}
	offline := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("no name server in tests")
	}}
	r := &rig{TB: t, loop: l, prober: New(Options{Resolver: offline})}
	ended := make(chan error)
	go func() { ended <- l.Run(context.Background()) }()
	r.on(func() {})
	t.Cleanup(func() {
		l.Stop()
		if err := errors.Join(<-ended, l.Close(), r.prober.Close(context.Background())); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) on(fn func()) {
	r.Helper()
	if err := r.loop.Call(context.Background(), fn); err != nil {
		r.Fatal(err)
	}
}

// begin starts a probe as /probe does.
func (r *rig) begin(q Request) (result <-chan Result, cancel func()) {
	results := make(chan Result, 2)
	var stop func()
	r.on(func() { stop = r.prober.Start(r.loop, q, func(result Result) { results <- result }) })
	return results, func() { r.on(stop) }
}

func (r *rig) do(q Request) Result {
	result, _ := r.begin(q)
	return <-result
}

func (r *rig) probe(module, target string) Result {
	return r.do(Request{Module: moduleFor(r, module), Target: target, Timeout: patient})
}

// again runs a target as a check does.
func (r *rig) again(t *Target) Result {
	results := make(chan Result, 1)
	r.on(func() { t.Start(func(result Result) { results <- result }) })
	return <-results
}

func moduleFor(t testing.TB, module string) *config.Module {
	t.Helper()
	c, err := config.Parse("axle.yml", []byte("modules: {m: "+module+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return c.Modules["m"]
}

func tcp(steps string) string { return "{prober: tcp, tcp: {query_response: [" + steps + "]}}" }

func wantReason(t testing.TB, r Result, reason Reason, step uint16) {
	t.Helper()
	if r.Reason != reason || r.Step != step {
		t.Fatalf("got reason %q in step %d, want %q in step %d\n%s", r.Reason, r.Step, reason, step, text(r.Transcript.Lines()))
	}
}

// series returns the samples by `name{label=value,...}`, and checks what AppendSamples promises of them.
func series(t testing.TB, r Result) map[string]float64 {
	t.Helper()
	values, closed := map[string]float64{}, map[string]bool{}
	samples := r.AppendSamples(nil)
	for i, s := range samples {
		var labels []string
		for _, l := range s.Labels {
			labels = append(labels, l.Name+"="+l.Value)
		}
		key := seriesName(s.Desc.Name, labels)
		sorted := slices.IsSortedFunc(s.Labels, func(a, b config.Label) int { return strings.Compare(a.Name, b.Name) })
		if _, twice := values[key]; twice || closed[s.Desc.Name] || !sorted {
			t.Errorf("%s is repeated, apart from its kind or has unsorted labels", key)
		}
		values[key] = s.Value
		closed[s.Desc.Name] = i+1 < len(samples) && samples[i+1].Desc != s.Desc
	}
	return values
}

func seriesName(name string, labels []string) string {
	if len(labels) == 0 {
		return name
	}
	return name + "{" + strings.Join(labels, ",") + "}"
}

func wantSeries(t testing.TB, r Result, want map[string]float64) {
	t.Helper()
	got := series(t, r)
	for name, value := range want {
		if v, ok := got[name]; !ok || v != value {
			t.Errorf("%s = %v (there: %t), want %v, in %v", name, v, ok, value, got)
		}
	}
}

func text(lines func(func(LineKind, string) bool)) string {
	var out strings.Builder
	for kind, line := range lines {
		out.WriteString(string(kind) + " " + line + "\n")
	}
	return out.String()
}

// serve runs talk for each connection, and closes the connection afterwards.
func serve(t testing.TB, talk func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var talkers sync.WaitGroup
	talkers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			talkers.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(t.Context(), func() { conn.Close() })()
				talk(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		talkers.Wait()
	})
	return listener.Addr().String()
}

// silent returns a server that never speaks, and tells of each connection as it begins and ends.
func silent(t testing.TB) (address string, began, ended <-chan struct{}) {
	beginnings, ends := make(chan struct{}, 64), make(chan struct{}, 64)
	return serve(t, func(conn net.Conn) {
		beginnings <- struct{}{}
		_, _ = io.Copy(io.Discard, conn)
		ends <- struct{}{}
	}), beginnings, ends
}

func saying(t testing.TB, words string) string {
	return serve(t, func(conn net.Conn) { _, _ = io.WriteString(conn, words) })
}

func tempFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	writeFile(t, path, content)
	return filepath.ToSlash(path)
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patient); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
