package redfish

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	promconfig "github.com/prometheus/common/config"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers/pool"
	"github.com/axle/axle/cmd/axle/internal/probers/sensor"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

// direct is a transport that calls a handler, and so sends nothing anywhere.
type direct struct {
	t       *testing.T
	handler http.Handler
}

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.EqualFold(strings.TrimSuffix(r.URL.Hostname(), "."), "bmc") || r.URL.Scheme != "https" {
		d.t.Errorf("a request went to %s", r.URL)
	}
	if r.Body == nil {
		r.Body = http.NoBody
	}
	w := httptest.NewRecorder()
	d.handler.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func newPool(t *testing.T) *Pool {
	p := NewPool(Options{Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() {
		if err := p.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return p
}

func hold(t *testing.T, p *Pool, bmc http.Handler) *Session {
	s := p.Hold("", &Settings{Username: "a", Password: "b", Client: promconfig.DefaultHTTPClientConfig}, &url.URL{Scheme: "https", Host: "bmc"})
	s.client.Store(&http.Client{Transport: direct{t, bmc}, CheckRedirect: keepRedirect})
	return s
}

func poll(ctx context.Context, s *Session) (*Walk, error) {
	ctx, release := s.pool.withAccount(ctx)
	defer release()
	w := s.NewWalk(s.root)
	for _, stage := range []func(context.Context) error{w.FindRoot, w.LogIn, w.ListChassis, w.ReadSensors} {
		if err := stage(ctx); err != nil {
			return w, err
		}
	}
	return w, nil
}

func TestBackOffDoublesUpToHalfAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bmc := fakebmc.New(fakebmc.Options{Username: "a", Password: "other"})
		p := newPool(t)
		var tries []int
		for minute := range 100 {
			s := hold(t, p, bmc)
			if _, err := poll(t.Context(), s); !errors.Is(err, ErrAuth) {
				t.Fatal(err)
			}
			s.Release(true)
			if bmc.Stats().Refused > len(tries) {
				tries = append(tries, minute)
			}
			time.Sleep(time.Minute)
		}
		if want := []int{0, 1, 3, 7, 15, 31, 61, 91}; !slices.Equal(tries, want) {
			t.Errorf("tried in minutes %v, want %v", tries, want)
		}
	})
}

func TestSlowBMCIsPolledAndItsIdleSessionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bmc := fakebmc.New(fakebmc.Options{Username: "a", Password: "b", Delay: time.Minute})
		p := newPool(t)
		s := hold(t, p, bmc)
		if _, err := poll(t.Context(), s); err != nil {
			t.Fatal(err)
		}
		s.Release(true)
		time.Sleep(pool.Linger - time.Second)
		if bmc.Stats().Sessions != 1 {
			t.Error("the session ended early")
		}
		time.Sleep(2 * time.Minute)
		if bmc.Stats().Sessions != 0 || p.sessions.Len() != 0 {
			t.Error("the session is still there")
		}
	})
}

func TestCloseGivesUpOnABMCThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bmc := fakebmc.New(fakebmc.Options{Username: "a", Password: "b", Delay: time.Minute})
		p := newPool(t)
		if _, err := poll(t.Context(), hold(t, p, bmc)); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if began, err := time.Now(), p.Close(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestEndlessCollectionIsRefused(t *testing.T) {
	bmc, page := fakebmc.New(fakebmc.Options{Username: "a", Password: "b"}), 0
	_, err := poll(t.Context(), hold(t, newPool(t), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/Sensors") {
			bmc.ServeHTTP(w, r)
			return
		}
		page++
		fmt.Fprintf(w, `{"Members@odata.nextLink": "?page=%d", "Members": [{}`, page)
		for i := range 1000 {
			fmt.Fprintf(w, `, {"@odata.id": "/%d/%d"}`, page, i)
		}
		fmt.Fprint(w, "]}")
	})))
	if !errors.Is(err, ErrLimit) {
		t.Errorf("got %v", err)
	}
}

// FuzzRedfish walks a BMC of which one resource is the input.
func FuzzRedfish(f *testing.F) {
	rack := fakebmc.Rack(time.Unix(0, 0))
	failing := fakebmc.Failing(time.Unix(0, 0))
	const chassis = "/redfish/v1/Chassis/1U"
	failing[chassis] = strings.TrimSuffix(failing[chassis], "}") + ", " + strings.TrimPrefix(rack[chassis], "{") // both layouts
	maps.Copy(rack, failing)
	paths := slices.Sorted(maps.Keys(rack))
	for i, path := range paths {
		f.Add(uint8(i), rack[path])
	}
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		resources := maps.Clone(rack)
		resources[paths[int(which)%len(paths)]] = body
		bmc, p := fakebmc.New(fakebmc.Options{Username: "a", Password: "b", Resources: resources}), newPool(t)
		w, _ := poll(t.Context(), hold(t, p, bmc))
		var report probe.Report
		if w.Survey.Settle(new(sensor.Memory)) == nil && w.Survey.Report(&report) == nil {
			for series, value := range probetest.Readings(t, report.Seal(nil, "")) { // which checks that none is repeated
				if math.IsNaN(value) || math.IsInf(value, 0) || !utf8.ValidString(series) {
					t.Errorf("%s = %v is not valid", series, value)
				}
			}
		}
		if err := p.Close(t.Context()); err != nil || bmc.Stats().Sessions != 0 {
			t.Errorf("%v, with %+v", err, bmc.Stats())
		}
	})
}

func TestIdleSessionsAreBounded(t *testing.T) {
	p := newPool(t)
	m := &Settings{Username: "a", Password: "b"}
	visit := func(i int) {
		s := p.Hold("", m, &url.URL{Scheme: "https", Host: "bmc", Path: fmt.Sprint("/", i)})
		s.mu.Lock()
		s.backOff.refused("b", ErrAuth)
		s.mu.Unlock()
		s.Release(true)
	}
	for i := range pool.MaxIdle + 10 {
		visit(i)
	}
	visit(0)
	if p.sessions.Len() != pool.MaxIdle {
		t.Errorf("%d sessions are kept", p.sessions.Len())
	}
}
