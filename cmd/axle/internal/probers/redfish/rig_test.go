package redfish

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

type object = fakebmc.Object

const (
	root        = fakebmc.Root
	chassisPath = root + "/Chassis/1U"
	pollTime    = 10 * time.Second
)

// rig polls one BMC in the process, and lets a test answer for some of its paths.
type rig struct {
	*testing.T
	bmc     *fakebmc.BMC
	session *Session
	reader  *reader

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	requests []request
}

type request struct {
	method, path, query string
	at                  time.Time
}

func newRig(t *testing.T, o fakebmc.Options) *rig {
	o.Username, o.Password = "a", "b"
	r := &rig{T: t, bmc: fakebmc.New(o), handlers: map[string]http.HandlerFunc{}}
	r.session = hold(t, newPool(t), r)
	r.reader = &reader{Session: r.session}
	return r
}

// inBubble runs a test of the healthy server in virtual time.
func inBubble(t *testing.T, o fakebmc.Options, test func(*rig)) {
	t.Helper()
	if o.Resources == nil {
		o.Resources = fakebmc.Healthy(time.Unix(0, 0))
	}
	synctest.Test(t, func(t *testing.T) { test(newRig(t, o)) })
}

func (r *rig) ServeHTTP(w http.ResponseWriter, q *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request{q.Method, q.URL.Path, q.URL.RawQuery, time.Now()})
	handler := r.handlers[q.URL.Path]
	r.mu.Unlock()
	if handler == nil {
		handler = r.bmc.ServeHTTP
	}
	handler(w, q)
}

// on answers for a path, or leaves it to the BMC again if handler is nil.
func (r *rig) on(path string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handlers[path] = handler
}

func answer(status int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
	}
}

func hang(_ http.ResponseWriter, q *http.Request) { <-q.Context().Done() }

// once answers for a path one time.
func (r *rig) once(path string, handler http.HandlerFunc) {
	r.on(path, func(w http.ResponseWriter, q *http.Request) {
		r.on(path, nil)
		handler(w, q)
	})
}

// asked returns the requests so far whose path ends in suffix.
func (r *rig) asked(suffix string) (found []request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.requests {
		if strings.HasSuffix(q.path, suffix) {
			found = append(found, q)
		}
	}
	return found
}

func (r *rig) poll() probe.Result {
	ctx, cancel := context.WithTimeout(r.Context(), pollTime)
	defer cancel()
	var report probe.Report
	return report.Seal(r.reader.poll(ctx, r.session.root, &report), "")
}

// readings returns those of a poll that must pass, and lose so many resources.
func (r *rig) readings(lost int) map[string]float64 {
	r.Helper()
	result := r.poll()
	probetest.WantReason(r, result, probe.None, 0)
	if got := probetest.Series(r, result)["probe_resources_failed"]; got != float64(lost) {
		r.Errorf("%v resources failed, want %d\n%s", got, lost, probetest.Text(result.Transcript.Lines()))
	}
	return probetest.Readings(r, result)
}

func (r *rig) wantFailure(reason probe.Reason, step uint16, words string) {
	r.Helper()
	result := r.poll()
	probetest.WantReason(r, result, reason, step)
	if !strings.Contains(result.Message(), words) || len(result.Readings()) > 0 {
		r.Errorf("got %q and %d readings, want %q and none", result.Message(), len(result.Readings()), words)
	}
}

func (r *rig) wantLogIns(logIns, refused int) {
	r.Helper()
	if s := r.bmc.Stats(); s.LogIns != logIns || s.Refused != refused {
		r.Errorf("got %+v, want %d log-ins and %d refused", s, logIns, refused)
	}
}

// only returns the series whose names hold a part.
func only(series map[string]float64, part string) map[string]float64 {
	series = maps.Clone(series)
	maps.DeleteFunc(series, func(name string, _ float64) bool { return !strings.Contains(name, part) })
	return series
}

func faultsIn(series map[string]float64) map[string]float64 {
	series = only(series, "_healthy{")
	maps.DeleteFunc(series, func(_ string, value float64) bool { return value != 0 })
	return series
}

func reading(metric, device, name string) string {
	return "sensor_" + metric + "{device=" + device + ",sensor=" + name + "}"
}

func part(kind, device, name string) string {
	return "sensor_component_healthy{component=" + name + ",device=" + device + ",kind=" + kind + "}"
}

func wantEqual(t testing.TB, got, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if v, ok := got[name]; !ok || v != value {
			t.Errorf("%s = %v (there: %t), want %v", name, v, ok, value)
		}
	}
	for name, value := range got {
		if _, ok := want[name]; !ok {
			t.Errorf("%s = %v is not expected", name, value)
		}
	}
}
