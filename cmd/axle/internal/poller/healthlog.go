package poller

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// maxFirstUpLines keeps a long list, which discovery may bring at any time, out of the log.
const maxFirstUpLines = 100

// A healthLog tells the operator where the dashboard is and what has changed.
type healthLog struct {
	out      io.Writer // nil: the logger
	logger   *slog.Logger
	firstUps int           // new targets that were healthy; from maxFirstUpLines on they get no line
	welcomed chan struct{} // closed after the first lines, which changes wait for
}

func newHealthLog(out io.Writer, logger *slog.Logger, c *config.Config) *healthLog {
	h := &healthLog{out: out, logger: logger, welcomed: make(chan struct{})}
	if countTargets(c) > maxFirstUpLines {
		h.firstUps = maxFirstUpLines
	}
	return h
}

func (h *healthLog) welcome(url string, demo bool) {
	defer close(h.welcomed)
	if h.out == nil {
		h.logger.Info("Serving the dashboard", "url", url, "demo", demo)
		return
	}
	if demo {
		fmt.Fprintln(h.out, "This is a demo: axle is polling small servers of its own. To poll yours: axle run FILE")
		if _, err := os.Stat("blackbox.yml"); err == nil {
			fmt.Fprintln(h.out, "The blackbox.yml in this directory is not in use. To use it: axle run blackbox.yml")
		}
	}
	if url != "" {
		fmt.Fprintln(h.out, "Dashboard:", url)
	}
}

func (h *healthLog) change(c health.Change) {
	<-h.welcomed
	if c.From == health.Unknown && c.To == health.Up {
		if h.firstUps == maxFirstUpLines {
			return
		}
		h.firstUps++
	}
	if h.out == nil {
		h.logger.Info("Health changed", "check", c.Check, "target", c.Target,
			"from", c.From.String(), "to", c.To.String(), "reason", c.Reason, "detail", c.Why)
		return
	}
	line := fmt.Sprintf("%s  %-4s  %s  %s", c.At.Format(time.TimeOnly), c.To, c.Check, c.Target)
	if c.Reason != "" {
		line += "  " + c.Reason + ": " + c.Why
	}
	fmt.Fprintln(h.out, expo.Visible(line))
}
