// Axle polls services and sensors for Prometheus, and stands in for
// blackbox_exporter and snmp_exporter. Without a configuration file it runs a demo.
//
//	axle run [FILE]
//	axle check FILE
//	axle --config.check --config.file FILE
//
// The guide is docs/poller/running.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"
	"golang.org/x/term"

	"github.com/axle/axle/cmd/axle/internal/poller"
	"github.com/axle/axle/cmd/axle/internal/setting"
)

// The exit statuses.
const (
	exitOK       = 0
	exitFailed   = 1
	exitBadInput = 2
)

func main() {
	// A release's source has the version stamped in. Otherwise Go has noted the module's.
	if info, ok := debug.ReadBuildInfo(); ok && version.Version == "" {
		version.Version = strings.TrimPrefix(info.Main.Version, "v")
	}
	f := newFlags()
	if err := f.parse(os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "axle: %v\nSee axle --help.\n", err)
		os.Exit(exitBadInput)
	}
	os.Exit(report(execute(f)))
}

func execute(f *flags) error {
	// A reader of the output that stalls or leaves must not stop the polling.
	var lostLines atomic.Uint64
	stdout, stderr := poller.NewOutput(os.Stdout, &lostLines), poller.NewOutput(os.Stderr, &lostLines)
	defer stdout.Flush()
	defer stderr.Flush()
	if f.command == "run" && !f.validate {
		signal.Ignore(syscall.SIGPIPE)
		f.log.Writer = stderr
	}
	logger := promslog.New(&f.log)
	slog.SetDefault(logger)
	f.engine.Logger, f.engine.UserAgent = logger, version.ComponentUserAgent("axle")
	for _, name := range f.ignored {
		logger.Warn("This flag has no effect here", "flag", "--"+name)
	}
	if f.validate {
		if err := cmp.Or(f.web.Validate(), f.fleet.Validate()); err != nil {
			return err
		}
		return poller.Validate(f.file, f.engine, f.strict, os.Stdout)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	if f.command == "check" {
		o := poller.CheckOptions{File: f.file, Engine: f.engine, JSON: f.json, Verbose: f.verbose, Out: os.Stdout}
		if term.IsTerminal(int(os.Stderr.Fd())) {
			o.Progress = os.Stderr
		}
		return poller.Check(ctx, o)
	}

	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	o := poller.RunOptions{
		File: f.file, Engine: f.engine, Web: f.web, Fleet: f.fleet, Storage: f.storage,
		TimeoutOffset: f.timeoutOffset(), AutoReload: f.autoReload(), Reloads: reloads, LostLines: &lostLines,
	}
	if f.log.Format.String() != "json" {
		o.Out = stdout
	}
	return poller.Run(ctx, o)
}

// report prints what went wrong, and returns the exit status.
func report(err error) int {
	if err == nil {
		return exitOK
	}
	if problems, ok := errors.AsType[setting.Problems](err); ok {
		fmt.Fprintln(os.Stderr, problems) // as a compiler would, for editors to follow
	} else if !errors.Is(err, poller.ErrChecksFailed) {
		fmt.Fprintln(os.Stderr, "axle:", err)
	}
	if _, ok := errors.AsType[poller.InputError](err); ok {
		return exitBadInput
	}
	return exitFailed
}
