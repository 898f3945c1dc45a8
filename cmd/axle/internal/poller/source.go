package poller

import (
	"os"
	"sync"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/demo"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/watch"
)

// A source is where a running poller gets its configuration: a file, or the demo.
type source struct {
	path    string
	options EngineOptions
	demo    *demo.Demo
	storage *storage

	mu   sync.Mutex
	seen watch.Files // just before the file was last read
}

func (s *source) load() (*config.Config, error) {
	s.changed()
	if s.demo != nil {
		return s.demo.Config()
	}
	return load(s.path, s.options)
}

func (s *source) changed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen.Changed(append(s.options.SNMP.Paths(), s.path)...)
}

func (s *source) reload(e *engine.Engine) error {
	err := e.Reload(func() (*config.Config, error) {
		c, err := s.load()
		if err == nil {
			s.storage.openFor(c)
		}
		return c, err
	})
	if err != nil {
		s.options.Logger.Error("Keeping the old configuration", "err", err)
	}
	return err
}

// reloadOnRequest reloads for each signal and, every so often, if the file has
// changed. It also retries a failure, whose cause may lie in another file.
func (s *source) reloadOnRequest(e *engine.Engine, signals <-chan os.Signal, every time.Duration) {
	ticks := time.Tick(every) // nil for 0
	for {
		select {
		case <-e.Done():
			return
		case <-ticks:
			if !s.changed() && e.Loading().Err == nil {
				continue
			}
		case <-signals:
		}
		_ = s.reload(e) // logged, and shown in the metrics and on the dashboard
	}
}
