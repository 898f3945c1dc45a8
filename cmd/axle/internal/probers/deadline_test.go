package probers_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/internal/testserver"
	"github.com/axle/axle/sim"
)

// probeSimulated makes one probe from the host "poller", in virtual time, after prepare has set up the host "target".
func probeSimulated(t *testing.T, q probe.Request, prepare func(*testing.T, *sim.World)) (result probe.Result) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		loop, nets := w.Host("poller", axle.Options{}), make(chan *sim.Net, 1)
		w.Go("poller", func(_ context.Context, n *sim.Net) { nets <- n })
		prepare(t, w)
		if err := w.Run(time.Millisecond); err != nil {
			t.Fatal(err)
		}
		process, ended := probe.NewProcess(probe.Options{Net: <-nets}), false
		process.NewEnv(loop).Start(q, func(r probe.Result) { result, ended = r, true })
		if err := w.Run(q.Timeout + time.Second); err != nil || !ended {
			t.Errorf("the probe has not ended a second after its deadline: %v", err)
		}
		if err := process.Close(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return result
}

// Libraries give up after 10, 20 or 30 seconds by default.
func TestOnlyTheDeadlineEndsTheWaitForAHostThatIsCutOff(t *testing.T) {
	eachProber(t, subject.onNetwork, func(t *testing.T, s subject) {
		q := probe.Request{Module: moduleFor(t, s.module(s.waits)), Target: s.at("target", "443"), Timeout: 45 * time.Second}
		result := probeSimulated(t, q, func(_ *testing.T, w *sim.World) {
			w.Host("target", axle.Options{})
			w.Partition("poller", "target")
		})
		if result.Reason != probe.Timeout || result.Duration.Round(time.Second) != q.Timeout && !s.givesUp {
			t.Errorf("after %v: %s: %s", result.Duration, result.Reason, result.Message())
		}
	})
}

func TestStallOfThePollerIsNoFailureOfTheTarget(t *testing.T) {
	eachProber(t, subject.onNetwork, func(t *testing.T, s subject) {
		q := probe.Request{Module: moduleFor(t, s.module(s.waits)), Target: s.at("target", "443"), Timeout: 2 * time.Second}
		result := probeSimulated(t, q, func(_ *testing.T, w *sim.World) {
			w.Host("target", axle.Options{})
			w.Partition("poller", "target")
			w.Host("clock", axle.Options{}).After(100*time.Millisecond, func() { w.Stall("poller", q.Timeout) })
		})
		if result.Reason != probe.Local {
			t.Errorf("%s: %s", result.Reason, result.Message())
		}
	})
}

func TestOnlyTheDeadlineLimitsAHandshake(t *testing.T) {
	server := testserver.ServerTLS()
	server.NextProtos = bothVersions
	slow := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		time.Sleep(40 * time.Second) // of virtual time
		return server, nil
	}}
	eachTLSUser(t, subject.onNetwork, func(t *testing.T, u tlsUser) {
		q := u.request(t, "{insecure_skip_verify: true}", "target:443")
		q.Timeout = 5 * time.Minute
		u.wantThrough(t, probeSimulated(t, q, func(t *testing.T, w *sim.World) {
			w.Go("target", func(ctx context.Context, n *sim.Net) {
				listener, err := n.Listen("tcp", ":443")
				if err != nil {
					t.Error(err)
					return
				}
				web := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"a": 1}`) })}
				context.AfterFunc(ctx, func() { _ = web.Close() })
				_ = web.Serve(tls.NewListener(listener, slow))
			})
		}))
	})
}
