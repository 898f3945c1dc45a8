package stream_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
)

func TestServeLogsAFailureWithThePeersAddress(t *testing.T) {
	sim.Test(t, sim.Options{}, func(t *testing.T, w *sim.World) {
		var log strings.Builder
		server := w.Host("server", axle.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		refuse := func(*coro.Co, *stream.Conn) error { return errors.New("no room") }
		if _, err := stream.Serve(server, "tcp", ":7", port.Options{}, refuse); err != nil {
			t.Fatal(err)
		}
		client := port.Dial(w.Host("client", axle.Options{}), "tcp", "server:7", nil, port.Options{})
		if err := w.Run(time.Second); err != nil {
			t.Fatal(err)
		}
		if want := "serving " + client.LocalAddr().String() + ": no room"; !strings.Contains(log.String(), want) {
			t.Errorf("logged %q, want %q in it", &log, want)
		}
	})
}
