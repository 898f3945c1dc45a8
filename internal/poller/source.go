package poller

import (
	"crypto/sha256"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/demo"
	"github.com/axle/axle/internal/poller/engine"
)

// A source is where a running poller gets its configuration: a file, or the demo.
type source struct {
	path   string
	demo   *demo.Demo
	logger *slog.Logger
	sum    atomic.Pointer[string] // of the file, just before it was last read
}

func (s *source) load() (*config.Config, error) {
	sum := checksum(s.path)
	s.sum.Store(&sum)
	if s.demo != nil {
		return s.demo.Config()
	}
	return load(s.path, s.logger)
}

func (s *source) reload(e *engine.Engine) error {
	err := e.Reload(s.load)
	if err != nil {
		s.logger.Error("Keeping the old configuration", "err", err)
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
			if checksum(s.path) == *s.sum.Load() && e.Loading().Err == nil {
				continue
			}
		case <-signals:
		}
		_ = s.reload(e) // logged, and shown in the metrics and on the dashboard
	}
}

// checksum is empty for what cannot be read twice, such as a pipe, or at all.
func checksum(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	h := sha256.New()
	if _, err := io.Copy(h, io.LimitReader(f, config.MaxFileSize+1)); err != nil {
		return ""
	}
	return string(h.Sum(nil))
}
