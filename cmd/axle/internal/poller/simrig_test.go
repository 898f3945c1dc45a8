package poller

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/coro"
	"github.com/axle/axle/http1"
	"github.com/axle/axle/port"
	"github.com/axle/axle/sim"
	"github.com/axle/axle/stream"
)

// simLoops are loops that the world runs and closes.
type simLoops []*axle.Loop

func (s simLoops) Loops() []*axle.Loop { return s }
func (simLoops) Close() error          { return nil }

func (simLoops) Run(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// A simPoller is the whole poller on the host "poller", and a Prometheus that asks it.
type simPoller struct {
	t      *testing.T
	w      *sim.World
	file   string
	client *sim.Net
	stop   func() error
}

func startPoller(t *testing.T, w *sim.World, dir, text string, loops int) *simPoller {
	p := &simPoller{t: t, w: w, file: filepath.Join(dir, "axle.yml")}
	p.write(text)
	logger := slog.New(slog.DiscardHandler)
	var hosted simLoops
	for range loops {
		o := engine.LoopOptions(logger)
		o.OnPanic = nil
		hosted = append(hosted, w.Host("poller", o))
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	p.stop = func() error {
		cancel()
		p.pass(10 * time.Second)
		select {
		case err := <-ended:
			return err
		default:
			return errors.New("the poller has not stopped")
		}
	}
	w.Go("poller", func(_ context.Context, n *sim.Net) {
		listener, err := n.Listen("tcp", ":9115")
		if err == nil {
			err = Run(ctx, RunOptions{
				File: p.file, Engine: EngineOptions{Options: engine.Options{Loops: hosted, Net: n, Logger: logger, InFlight: 50_000}},
				Web: WebOptions{Listeners: []net.Listener{listener}, Flags: &toolkit.FlagConfig{WebListenAddresses: new([]string), WebConfigFile: new("")}},
			})
		}
		ended <- err
	})
	nets := make(chan *sim.Net, 1)
	w.Go("prometheus", func(_ context.Context, n *sim.Net) { nets <- n })
	p.pass(time.Millisecond)
	p.client = <-nets
	return p
}

func (p *simPoller) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *simPoller) write(text string)    { p.must(os.WriteFile(p.file, []byte(text), 0o600)) }
func (p *simPoller) pass(d time.Duration) { p.must(p.w.Run(d)) }

// ask makes a request that must succeed, and returns the body.
func (p *simPoller) ask(method, path string) string {
	p.t.Helper()
	conn, err := p.client.DialContext(p.t.Context(), "tcp", "poller:9115")
	p.must(err)
	defer conn.Close()
	p.must(conn.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprintf(conn, "%s %s HTTP/1.0\r\n\r\n", method, path)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	p.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.must(err)
	if response.StatusCode != http.StatusOK {
		p.t.Fatalf("%s answered %d: %s", path, response.StatusCode, body)
	}
	return string(body)
}

// startServers serves a line on port 7 and HTTP on port 80. Each request calls answer, with "tcp" or its path.
func startServers(t *testing.T, w *sim.World, host string, answer func(c *coro.Co, what string) (ok bool)) {
	l := w.Host(host, axle.Options{Logger: slog.New(slog.DiscardHandler)})
	_, err1 := stream.Serve(l, "tcp", ":7", port.Options{ReadTimeout: time.Minute}, func(c *coro.Co, conn *stream.Conn) error {
		if _, err := conn.Peek(len("ping\n")); err != nil {
			return err
		}
		conn.Consume(len("ping\n"))
		_, err := fmt.Fprintln(conn, answer(c, "tcp"))
		return err
	})
	_, err2 := http1.Serve(l, "tcp", ":80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(http1.Co(r), r.URL.Path) {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}), http1.ServerOptions{})
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
}
