// Package probetest runs probes for the tests of probers, and has small servers to aim them at.
package probetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// Timeouts.
const (
	Patient = 30 * time.Second       // for probes that must not time out
	Hasty   = 100 * time.Millisecond // for those that must
)

// Rig is a prober on a running loop. Its resolver knows only the hosts file.
type Rig struct {
	testing.TB
	*probe.Env
	Process *probe.Process
	table   probe.Table
}

// New returns a rig for the probers of table, which ends with the test.
func New(t testing.TB, table probe.Table) *Rig {
	t.Helper()
	l, err := axle.New(axle.Options{})
	if err != nil {
		t.Fatal(err)
	}
	offline := probe.System(func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("no name server in tests")
	})
	process := probe.NewProcess(probe.Options{Net: offline})
	r := &Rig{TB: t, Env: process.NewEnv(l), Process: process, table: table}
	ended := make(chan error)
	go func() { ended <- l.Run(context.Background()) }()
	r.On(func() {})
	t.Cleanup(func() {
		l.Stop()
		if err := errors.Join(<-ended, l.Close(), r.Process.Close(context.Background())); err != nil {
			t.Error(err)
		}
	})
	return r
}

// On runs fn on the loop.
func (r *Rig) On(fn func()) {
	r.Helper()
	if err := r.Loop.Call(context.Background(), fn); err != nil {
		r.Fatal(err)
	}
}

// Begin starts a probe as /probe does.
func (r *Rig) Begin(q probe.Request) (result <-chan probe.Result, cancel func()) {
	results := make(chan probe.Result, 2)
	var stop func()
	r.On(func() {
		untilUnstalled(func(done func(probe.Result)) { stop = r.Start(q, done) }, results, stalledTries)
	})
	return results, func() { r.On(func() { stop() }) }
}

// stalledTries is how often a probe is made while a busy machine keeps stalling the loop.
const stalledTries = 20

// untilUnstalled runs a probe again if it was skipped during a stall, as a check would.
func untilUnstalled(start func(done func(probe.Result)), results chan<- probe.Result, tries int) {
	start(func(result probe.Result) {
		if result.Reason == probe.Local && result.Stalled() > 0 && tries > 1 {
			untilUnstalled(start, results, tries-1)
		} else {
			results <- result
		}
	})
}

// Do runs a probe as /probe does, and waits for it. It fails the test for a metric that the prober has not declared.
func (r *Rig) Do(q probe.Request) probe.Result {
	results, _ := r.Begin(q)
	result := <-results
	if kind, predictable := q.Module.Kind.(probe.Predictable); predictable {
		for _, sample := range result.AppendSamples(nil) {
			if !kind.Gives(sample.Desc.Name) {
				r.Errorf("the prober gave %s, which its method Gives denies", sample.Desc.Name)
			}
		}
	}
	return result
}

// Probe is Do for a module in YAML, with plenty of time.
func (r *Rig) Probe(module, target string) probe.Result {
	return r.Do(probe.Request{Module: r.Module(module), Target: target, Timeout: Patient})
}

// Again runs a target as a check does.
func (r *Rig) Again(t *probe.Target) probe.Result {
	results := make(chan probe.Result, 1)
	r.On(func() { untilUnstalled(t.Start, results, stalledTries) })
	return <-results
}

// Module is the function Module for the rig's probers.
func (r *Rig) Module(module string) *probe.Module { return Module(r, r.table, module) }

// Module loads a module that is written as one YAML mapping.
func Module(t testing.TB, table probe.Table, module string) *probe.Module {
	t.Helper()
	c, err := config.Parse("axle.yml", []byte("modules: {m: "+module+"}"), table)
	if err != nil {
		t.Fatal(err)
	}
	return &c.Modules["m"].Module
}

// TCP returns a tcp module with these steps.
func TCP(steps string) string { return "{prober: tcp, tcp: {query_response: [" + steps + "]}}" }

// WantReasonOrStall is for a probe whose own load can stall the loop, as under the race detector. The probe must
// have the reason, or else be skipped for that stall, with a message that still has the words of its failure.
func WantReasonOrStall(t testing.TB, r probe.Result, reason probe.Reason, words string) {
	t.Helper()
	if r.Reason != probe.Local || r.Stalled() == 0 || !strings.Contains(r.Message(), words) {
		WantReason(t, r, reason, r.Step)
	}
}

// WantReason ends the test unless r has this reason and step.
func WantReason(t testing.TB, r probe.Result, reason probe.Reason, step uint16) {
	t.Helper()
	if r.Reason != reason || r.Step != step {
		t.Fatalf("got reason %q in step %d, want %q in step %d\n%s", r.Reason, r.Step, reason, step, Text(r.Transcript.Lines()))
	}
}

// Series returns the samples by `name{label=value,...}`, and checks what AppendSamples promises of them.
func Series(t testing.TB, r probe.Result) map[string]float64 {
	t.Helper()
	values, closed := map[string]float64{}, map[string]bool{}
	samples := r.AppendSamples(nil)
	for i, s := range samples {
		var labels []string
		for _, l := range s.Labels {
			labels = append(labels, l.Name+"="+l.Value)
		}
		key := SeriesName(s.Desc.Name, labels)
		sorted := slices.IsSortedFunc(s.Labels, func(a, b probe.Label) int { return strings.Compare(a.Name, b.Name) })
		if _, twice := values[key]; twice || closed[s.Desc.Name] || !sorted {
			t.Errorf("%s is repeated, apart from its kind or has unsorted labels", key)
		}
		values[key] = s.Value
		closed[s.Desc.Name] = i+1 < len(samples) && samples[i+1].Desc.Name != s.Desc.Name
	}
	return values
}

// SeriesName returns the key that Series gives a sample.
func SeriesName(name string, labels []string) string {
	if len(labels) == 0 {
		return name
	}
	return name + "{" + strings.Join(labels, ",") + "}"
}

// WantSeries checks that r has these samples, among others.
func WantSeries(t testing.TB, r probe.Result, want map[string]float64) {
	t.Helper()
	got := Series(t, r)
	for name, value := range want {
		if v, ok := got[name]; !ok || v != value {
			t.Errorf("%s = %v (there: %t), want %v, in %v", name, v, ok, value, got)
		}
	}
}

// Text returns the lines of a transcript as one text.
func Text(lines func(func(probe.LineKind, string) bool)) string {
	var out strings.Builder
	for kind, line := range lines {
		out.WriteString(string(kind) + " " + line + "\n")
	}
	return out.String()
}

// Serve runs talk for each connection, and closes the connection afterwards.
func Serve(t testing.TB, talk func(net.Conn)) string {
	t.Helper()
	return ServeOn(t, "tcp", "127.0.0.1:0", talk)
}

// ServeOn is Serve on any network and address.
func ServeOn(t testing.TB, network, address string, talk func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen(network, address)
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

// Silent returns a server that never speaks, and tells of each connection as it begins and ends.
func Silent(t testing.TB) (address string, began, ended <-chan struct{}) {
	return SilentOn(t, "tcp", "127.0.0.1:0")
}

// SilentOn is Silent on any network and address.
func SilentOn(t testing.TB, network, listenOn string) (address string, began, ended <-chan struct{}) {
	beginnings, ends := make(chan struct{}, 64), make(chan struct{}, 64)
	return ServeOn(t, network, listenOn, func(conn net.Conn) {
		beginnings <- struct{}{}
		_, _ = io.Copy(io.Discard, conn)
		ends <- struct{}{}
	}), beginnings, ends
}

// Saying returns a server that says its words and hangs up.
func Saying(t testing.TB, words string) string {
	return Serve(t, func(conn net.Conn) { _, _ = io.WriteString(conn, words) })
}

// TempFile writes a file that lasts as long as the test, and returns its path.
func TempFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	WriteFile(t, path, content)
	return filepath.ToSlash(path)
}

// WriteFile writes a file.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patient); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Web returns the URL of an HTTP server.
func Web(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Answering returns the URL of a server that answers everything with body.
func Answering(t testing.TB, body string) string {
	return Web(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
}

// Readings is Series for the samples of sensors alone.
func Readings(t testing.TB, r probe.Result) map[string]float64 {
	t.Helper()
	all := Series(t, r)
	maps.DeleteFunc(all, func(name string, _ float64) bool { return strings.HasPrefix(name, "probe_") })
	if len(all) != len(r.Readings()) {
		t.Errorf("%d samples of sensors, and %d readings", len(all), len(r.Readings()))
	}
	return all
}

// WantReadings checks that r passed, with exactly these readings.
func WantReadings(t testing.TB, r probe.Result, want map[string]float64) {
	t.Helper()
	WantReason(t, r, probe.None, 0)
	if got := Readings(t, r); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
