package poller

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/version"

	"github.com/axle/axle/cmd/axle/internal/demo"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/web"
)

// stopLimit bounds the time for logging out of sessions.
const stopLimit = 5 * time.Second

// RunOptions configure Run.
type RunOptions struct {
	File          string // empty: the demo, unless there are files for SNMP
	Engine        EngineOptions
	Web           WebOptions
	Fleet         FleetOptions
	Storage       StorageOptions
	TimeoutOffset time.Duration
	AutoReload    time.Duration    // how often to look for a changed file; 0: never
	Reloads       <-chan os.Signal // each asks for a reload

	// Out gets the dashboard's address and the changes of health, as plain lines.
	// If it is nil they are logged instead.
	Out io.Writer

	LostLines *atomic.Uint64 // of the Outputs behind Out and the logger; may be nil
}

// Run polls and serves until ctx ends, and then returns nil. The engine's
// Logger must be set.
func Run(ctx context.Context, o RunOptions) (err error) {
	logger := o.Engine.Logger
	source := &source{path: o.File, options: o.Engine}
	if o.File == "" && o.Engine.SNMP.Files == nil {
		source.demo, err = demo.Start(logger)
		if err != nil {
			return fmt.Errorf("cannot start the demo: %w", err)
		}
		defer source.demo.Close()
		o.Storage = StorageOptions{}
	}
	c, err := source.load()
	if err != nil {
		return err
	}
	site, err := listen(o.Web)
	if err != nil {
		return err
	}
	defer site.close()
	fleet, err := o.Fleet.newFleet(site, logger)
	if err != nil {
		return err
	}
	if fleet != nil {
		o.Engine.Owner = fleet
	}

	o.Engine.Ledger = health.NewLedger(time.Now())
	source.storage = newStorage(o.Storage, o.Web, o.Engine.Ledger, logger)
	defer source.storage.close()
	source.storage.openFor(c)

	changes := newHealthLog(o.Out, logger, c)
	o.Engine.OnChange = changes.change
	e, err := o.Engine.start(c)
	if err != nil {
		return err
	}
	leave := join(fleet, e)
	changes.welcome(site.url, source.demo != nil)
	spareProcessor(e.Stats().Loops)
	logger.Info("Started", "version", version.Version, "file", c.Path, "modules", len(c.Modules),
		"targets", e.Table().Len(), "backend", e.Stats().Backend)
	go boundGarbage(e.Done())
	go source.reloadOnRequest(e, o.Reloads, o.AutoReload)

	server := &http.Server{
		Handler: web.New(web.Options{
			Engine: e, Fleet: fleet, Reload: func() error { return source.reload(e) }, TimeoutOffset: o.TimeoutOffset,
			Prefix: site.prefix, ExternalURL: o.Web.ExternalURL, Demo: source.demo != nil, LostLines: o.LostLines,
			StoreStatus: source.storage.status,
		}),
		ConnState:      (&clients{limit: e.ClientLimit, stopped: e.Done(), open: map[net.Conn]*list.Element{}}).track,
		ReadTimeout:    30 * time.Second,
		IdleTimeout:    6 * time.Minute, // longer than Prometheus keeps a connection
		MaxHeaderBytes: 64 << 10,
	}
	served := make(chan error, 1)
	go func() { served <- site.serve(server, logger) }()
	select {
	case <-ctx.Done():
	case <-e.Done():
	case err = <-served:
	}
	logger.Info("Stopping")
	leave()
	// The engine goes before the server, which ends the probes that responses are waiting for.
	err = errors.Join(err, closeEngine(e))
	shutDown(server)
	return err
}

// spareProcessor gives Go's scheduler one processor more than there are loops.
// With none idle, it takes a loop's processor away each time the loop waits and
// hands it back a moment later, at a cost that shows on a machine with one core.
func spareProcessor(loops int) {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) <= loops {
		runtime.GOMAXPROCS(loops + 1)
	}
}

func closeEngine(e *engine.Engine) error {
	ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
	defer cancel()
	return e.Close(ctx)
}

func shutDown(server *http.Server) {
	// Shutdown would wait seconds for a connection that a browser opened in advance.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close() // nothing is left to do about a listener that will not close
	}
}
