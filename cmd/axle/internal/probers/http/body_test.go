package http_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"net/http"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

func TestDeflateMayHaveTheFrameOfZlib(t *testing.T) {
	target := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) {
		z := zlib.NewWriter(w)
		fmt.Fprint(z, "some text")
		_ = z.Close()
	})
	onBothPaths(t, func(t *testing.T, module func(string, ...any) string) {
		result := newRig(t).Probe(module("compression: deflate, fail_if_body_not_matches_regexp: ['^some text$']"), target)
		probetest.WantSeries(t, result, map[string]float64{"probe_success": 1, "probe_http_uncompressed_body_length": 9})
	})
}

func TestBodiesTogetherStayWithinTheirBound(t *testing.T) {
	const hanging, bound = 150, 256 << 20
	long := bytes.Repeat([]byte("a"), 15<<20)
	var sent sync.WaitGroup
	sent.Add(hanging)
	hangUp := make(chan struct{})
	target := probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/small" {
			_, _ = w.Write(long)
		}
		if r.URL.Path == "/hang" {
			sent.Done()
			<-hangUp
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, "ok")
	})
	r := newRig(t)
	modules := []string{
		`{prober: http, http: {fail_if_body_not_matches_regexp: [ok]}}`, `{prober: json, json: {values: [{metric: sensor_a, value: a}]}}`,
		`{prober: http, http: {fail_if_body_not_matches_regexp: [ok], proxy_url: 'http://127.0.0.1:1', no_proxy: '*'}}`,
	}
	results := make(chan probe.Result, hanging)
	for i := range hanging { // Each is made once, whereas Begin would repeat them all after a stall.
		q := probe.Request{Module: r.Module(modules[i%len(modules)]), Target: target + "/hang", Timeout: 10 * time.Minute}
		r.On(func() { r.Start(q, func(result probe.Result) { results <- result }) })
	}
	sent.Wait()
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	small := r.Probe(modules[0], target+"/small")
	close(hangUp)
	t.Logf("the heap holds %d MiB", memory.HeapAlloc>>20)
	if memory.HeapAlloc > bound+uint64(len(long))+64<<20 {
		t.Error("that is too much")
	}
	probetest.WantReason(t, small, probe.None, 0)
	for range hanging {
		probetest.WantReasonOrStall(t, <-results, probe.Closed, "unexpected EOF") // whether or not there was room for its body
	}
	probetest.WantReason(t, r.Probe(modules[0], target+"/long"), probe.None, 0)
}

// wantEndWithDeadline runs a probe whose work would take many minutes, in a function with that name.
func wantEndWithDeadline(t *testing.T, r *probetest.Rig, module, target, function string) {
	t.Helper()
	working := func() bool {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		return strings.Contains(stacks.String(), function)
	}
	result, _ := r.Begin(probe.Request{Module: r.Module(module), Target: target, Timeout: 500 * time.Millisecond})
	probetest.WantReason(t, r.Probe(`{prober: http}`, probetest.Answering(t, "")), probe.None, 0)
	probetest.WantReasonOrStall(t, <-result, probe.Timeout, "timed out")
	probetest.Eventually(t, "the work has ended", func() bool { return !working() })
}

func TestUnpackingEndsWithTheDeadline(t *testing.T) {
	var packed bytes.Buffer
	z := brotli.NewWriterLevel(&packed, 5)
	block := func() []byte { // In a stream of zeros, a block after the first can be repeated.
		packed.Reset()
		_, _ = z.Write(make([]byte, 4<<20))
		_ = z.Flush()
		return bytes.Clone(packed.Bytes())
	}
	bomb := append(block(), bytes.Repeat(block(), 100_000)...)
	target := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bomb) })
	onBothPaths(t, func(t *testing.T, module func(string, ...any) string) {
		wantEndWithDeadline(t, newRig(t), module("compression: br"), target, "readBody")
	})
}

func TestSlowPatternEndsWithTheDeadline(t *testing.T) {
	long := strings.Repeat("ab", 15<<19)
	target := probetest.Web(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Long", long[:900_000])
		fmt.Fprint(w, long)
	})
	slow, r := strings.Repeat("[ab]{900}", 10)+"c", newRig(t)
	wantEndWithDeadline(t, r, "{prober: http, http: {fail_if_body_matches_regexp: ['"+slow+"']}}", target, "regexp.")
	wantEndWithDeadline(t, r, "{prober: http, http: {method: HEAD, fail_if_header_matches: [{header: Long, regexp: '"+slow+"'}]}}", target, "regexp.")
}

func TestPatternsMeanTheSameOnALongBody(t *testing.T) {
	target, r := probetest.Answering(t, "start "+strings.Repeat("é", 1<<20)+" status: 200\n"), newRig(t)
	for pattern, want := range map[string]probe.Reason{
		`status: \d{3}\n$`: probe.None, `^start é{20}`: probe.None, `status: 200`: probe.None, `(?i)\bSTATUS: 200\b`: probe.None,
		`^status: \d{3}`: probe.Mismatch, `missing: \d{3}`: probe.Mismatch, `^status: 200$`: probe.Mismatch,
	} {
		if result := r.Probe("{prober: http, http: {fail_if_body_not_matches_regexp: ['"+pattern+"']}}", target); result.Reason != want {
			t.Errorf("%s: %q", pattern, result.Reason)
		}
	}
}
