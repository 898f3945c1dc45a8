package sim_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/axle/axle/sim"
)

func TestRequestOutlastsAPartition(t *testing.T) {
	sim.Test(t, sim.Options{Runs: 100}, func(t *testing.T, w *sim.World) {
		w.Go("server", func(_ context.Context, n *sim.Net) {
			listener, _ := n.Listen("tcp", ":80")
			_ = http.Serve(listener, http.NotFoundHandler()) // until the run ends
		})
		result := errors.New("no answer")
		w.Go("client", func(_ context.Context, n *sim.Net) {
			client := http.Client{Transport: &http.Transport{DialContext: n.DialContext}}
			response, err := client.Get("http://server/")
			result = err
			if err == nil {
				response.Body.Close()
			}
		})
		w.Partition("client", "server")
		_ = w.Run(20 * time.Second) // of virtual time
		w.Heal("client", "server")
		if err := errors.Join(w.Run(time.Minute), result); err != nil {
			t.Error(err) // The report says how to replay this seed.
		}
	})
}
