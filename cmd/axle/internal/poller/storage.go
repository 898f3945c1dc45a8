package poller

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/store"
)

// StorageOptions say where the targets' health is kept. With the zero value nothing is.
type StorageOptions struct {
	Path      string // a folder
	ByDefault bool   // use the default folder in place of Path
}

// A storage opens the store once the configuration has a check, which may be after a reload.
type storage struct {
	folder string // empty: nothing is stored
	err    error  // why there is no default folder
	ledger *health.Ledger
	logger *slog.Logger

	opening sync.Once
	opened  atomic.Bool
	store   *store.Store // may be read once opened is set; nil without a folder
}

func newStorage(o StorageOptions, web WebOptions, ledger *health.Ledger, logger *slog.Logger) *storage {
	s := &storage{folder: o.Path, ledger: ledger, logger: logger}
	// A port that the system chooses differs at each start, so the next start would not find the folder.
	if o.ByDefault && webPort(web) != "0" {
		s.folder, s.err = defaultFolder(webPort(web))
	}
	return s
}

// webPort names the first port, which keeps the pollers of one machine apart.
func webPort(o WebOptions) string {
	if o.Flags.WebSystemdSocket != nil && *o.Flags.WebSystemdSocket {
		return "socket"
	}
	_, port, _ := net.SplitHostPort(strings.TrimPrefix((*o.Flags.WebListenAddresses)[0], "vsock://"))
	return cmp.Or(port, "0")
}

func defaultFolder(port string) (string, error) {
	if folders := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(folders) > 0 {
		return filepath.Join(folders[0], port), nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) { // Its specification says to ignore a relative path.
		return filepath.Join(state, "axle", port), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home folder; name a folder with --storage.path")
	}
	return filepath.Join(home, ".local", "state", "axle", port), nil
}

// openFor is called with each configuration, before its checks begin.
func (s *storage) openFor(c *config.Config) {
	if len(c.Checks) == 0 {
		return
	}
	s.opening.Do(func() {
		switch {
		case s.err != nil:
			s.logger.Error("Cannot store the targets' health; polling goes on", "err", s.err)
		case s.folder != "":
			s.logger.Info("Storing the targets' health", "folder", s.folder)
			s.store = store.Open(s.folder, s.ledger, s.logger)
		}
		s.opened.Store(true)
	})
}

func (s *storage) status() store.Status {
	switch {
	case !s.opened.Load() || s.store == nil && s.err == nil:
		return store.Status{}
	case s.err != nil:
		return store.Status{Path: "~/.local/state/axle", Err: s.err}
	}
	return s.store.Status()
}

func (s *storage) close() {
	s.opening.Do(func() {}) // A reload that is under way must not open it afterwards.
	if s.store != nil {
		s.store.Close()
	}
}
