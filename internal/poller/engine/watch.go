package engine

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/axle/axle/internal/poller/config"
)

const (
	// watchPeriod is how often target files are looked at. Polling works on
	// every file system, and follows a symbolic link that is swapped.
	watchPeriod = time.Second

	// rereadPeriod bounds how long a change can hide behind an unchanged size and time.
	rereadPeriod = 5 * time.Minute
)

// A reading is what the watcher knows of one check's target files.
type reading struct {
	stamp    string
	at       time.Time
	warnings string
}

func (e *Engine) watchTargetFiles() {
	ticker := time.NewTicker(watchPeriod)
	defer ticker.Stop()
	var known map[*config.Check]reading
	for {
		select {
		case <-e.Done():
			return
		case <-ticker.C:
		}
		now := map[*config.Check]reading{}
		for _, c := range e.Table().Checks {
			if len(c.Config.TargetFiles) > 0 {
				now[c.Config] = e.rereadIfChanged(c, known[c.Config])
			}
		}
		known = now
	}
}

// rereadIfChanged also rereads the files of a check that it meets for the first
// time, since they may have changed just after they were loaded.
func (e *Engine) rereadIfChanged(c *Check, last reading) reading {
	next := reading{stamp: stamp(c.Config.Files()), at: time.Now()}
	if next.stamp == last.stamp && next.at.Sub(last.at) < rereadPeriod {
		return last
	}
	targets, warnings, err := c.Config.ReadTargets()
	next.warnings = warnings.Error()
	if next.warnings != last.warnings && !last.at.IsZero() {
		for _, w := range warnings {
			e.logger.Warn(w.String())
		}
	}
	e.replaceTargets(c, targets, err)
	return next
}

// stamp returns a text that changes when one of the files does.
func stamp(paths []string) string {
	var b []byte
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			b = fmt.Appendln(b, path, info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return string(b)
}

// replaceTargets gives old the targets that were read, or else keeps its
// targets and notes the problem.
func (e *Engine) replaceTargets(old *Check, targets []config.Target, problem error) {
	e.changing.Lock()
	defer e.changing.Unlock()
	table := e.Table()
	i := slices.Index(table.Checks, old)
	if i < 0 {
		return // a reload came between
	}
	total := len(targets) - len(old.all)
	for _, c := range table.Checks {
		total += len(c.all)
	}
	if problem == nil && total > config.MaxTargets {
		problem = fmt.Errorf("the checks would have %d targets; the limit is %d", total, config.MaxTargets)
	}

	var d diff
	next := &Table{Config: table.Config, Checks: slices.Clone(table.Checks)}
	if problem == nil {
		next.Checks[i] = e.nextCheck(old, old.Config, targets, &d)
	} else {
		kept := *old
		kept.Problem = problem.Error()
		next.Checks[i] = &kept
	}
	if e.install(next, &d) != nil {
		return // the engine has stopped, and Close says why
	}
	switch {
	case problem != nil && problem.Error() != old.Problem:
		e.logger.Error("Keeping the old targets", "check", old.Config.Name, "err", problem)
	case problem == nil && (len(d.added) > 0 || len(d.removed) > 0 || old.Problem != ""):
		e.logger.Info("Reread target files", "check", old.Config.Name, "added", len(d.added), "removed", len(d.removed))
	}
}
