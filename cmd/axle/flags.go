package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	logflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"

	"github.com/axle/axle"
	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/poller"
)

const (
	maxLoops   = 1024
	maxSeconds = 365 * 24 * 60 * 60 // for a flag that counts seconds
)

// blackboxOnly are the flags of blackbox_exporter that mean nothing here.
var blackboxOnly = []string{"history.limit", "log.prober"}

// flags is the command line.
type flags struct {
	app     *kingpin.Application
	command string
	ignored []string // flags that were given and do nothing

	file, fileArgument string
	validate, strict   bool
	reloadByItself     bool
	reloadSeconds      uint
	offsetSeconds      float64
	backend            string
	json, verbose      bool

	snmp    snmpFlags
	shard   cluster.Shard
	engine  poller.EngineOptions
	fleet   poller.FleetOptions
	web     poller.WebOptions
	storage poller.StorageOptions
	log     promslog.Config
}

func newFlags() *flags {
	app := kingpin.New("axle", "A poller of services and sensors for Prometheus. It reads the files of blackbox_exporter and snmp_exporter.")
	app.UsageWriter(os.Stdout).Version(version.Print("axle")).HelpFlag.Short('h')
	f := &flags{app: app}
	f.engine.Owner, f.storage.ByDefault = &f.shard, true

	run := app.Command("run", "Poll and serve until a signal comes. Without a file, run a demo.").Default()
	run.Arg("file", "The configuration file.").StringVar(&f.fileArgument)
	check := app.Command("check", "Run every check once and print the results. Exits with 0 if all pass, 1 if any fails, 2 for a bad file or flag.")
	check.Arg("file", "The configuration file.").StringVar(&f.fileArgument)
	check.Flag("json", "Print a JSON array instead of a table.").BoolVar(&f.json)
	check.Flag("verbose", "Add each probe's transcript.").BoolVar(&f.verbose)

	app.Flag("config.file", "The configuration file, if no argument names it.").PlaceHolder("FILE").StringVar(&f.file)
	app.Flag("config.check", "Validate the configuration and exit, with 0 or 2.").BoolVar(&f.validate)
	app.Flag("config.strict", "With --config.check, exit with 2 for a warning too.").BoolVar(&f.strict)
	app.Flag("config.enable-auto-reload", "Reload the configuration file when it changes.").BoolVar(&f.reloadByItself)
	app.Flag("config.auto-reload-interval", "Seconds between looks at the configuration file.").Default("30").UintVar(&f.reloadSeconds)
	app.Flag("timeout-offset", "Seconds to take off Prometheus's scrape timeout, for /probe.").Default("0.5").Float64Var(&f.offsetSeconds)
	app.Flag("allow-targets", "Where modules that send a secret, and have no allow_targets, may send it: a host, host:port, *.domain, a CIDR range, or * for all. May be repeated.").
		PlaceHolder("HOST").SetValue(&f.engine.AllowTargets)
	app.Flag("storage.path", "The directory that keeps the targets' health across restarts; empty for none. Defaults to a directory for the web port, in $STATE_DIRECTORY, $XDG_STATE_HOME/axle or ~/.local/state/axle.").
		PlaceHolder("FOLDER").StringVar(&f.storage.Path)
	app.Flag("shard", "Poll only share I of N of the targets, with I from 1 to N.").PlaceHolder("I/N").SetValue(&f.shard)
	app.Flag("loops", "Event loops to spread the targets over; 0 for one on each core.").Default("1").IntVar(&f.engine.LoopCount)
	app.Flag("backend", "The loops' driver. One of: [auto, epoll, io_uring, portable]").Default("auto").
		EnumVar(&f.backend, "auto", string(axle.Epoll), string(axle.IOUring), string(axle.Portable))

	app.Flag("cluster.etcd", "Share the targets with the other members of a fleet, through this etcd. Repeat it for each server.").PlaceHolder("URL").StringsVar(&f.fleet.Etcd)
	app.Flag("cluster.name", "The fleet's name.").Default("axle").StringVar(&f.fleet.Name)
	app.Flag("cluster.member", "This member's name. Defaults to the host's name and the web port.").PlaceHolder("NAME").StringVar(&f.fleet.Member)
	app.Flag("cluster.ttl", "How long a dead member's targets wait for a new owner.").Default("10s").DurationVar(&f.fleet.TTL)
	app.Flag("cluster.config.file", "A file with the username, password and tls_config for etcd.").PlaceHolder("FILE").StringVar(&f.fleet.AccessFile)

	f.web.Flags = kingpinflag.AddFlags(app, "127.0.0.1:9115")
	app.GetFlag("web.listen-address").Envar("AXLE_WEB_LISTEN_ADDRESS")
	app.Flag("web.external-url", "The URL at which axle is reached, as through a reverse proxy.").PlaceHolder("URL").StringVar(&f.web.ExternalURL)
	app.Flag("web.route-prefix", "The path that every route starts with. Defaults to that of --web.external-url.").PlaceHolder("PATH").StringVar(&f.web.RoutePrefix)
	logflag.AddFlags(app, &f.log)
	f.addSNMP()

	for _, name := range blackboxOnly {
		app.Flag(name, "Accepted for blackbox_exporter's sake, and without effect.").PlaceHolder("ANY").String()
	}
	return f
}

func (f *flags) parse(args []string) (err error) {
	f.command, err = f.app.Parse(args)
	if err != nil {
		return err
	}
	if f.file != "" && f.fileArgument != "" && f.file != f.fileArgument {
		return fmt.Errorf("two configuration files, %s and %s: name one", f.fileArgument, f.file)
	}
	f.file = cmp.Or(f.file, f.fileArgument)
	if f.backend != "auto" {
		f.engine.Backend = axle.Backend(f.backend)
	}
	namesFile := f.noteGiven(args)
	switch {
	case f.file == "" && (f.validate && f.engine.SNMP.Files == nil || f.command == "check" || namesFile):
		return errors.New("name a configuration file")
	case f.engine.LoopCount < 0 || f.engine.LoopCount > maxLoops:
		return fmt.Errorf("--loops must be from 0 to %d", maxLoops)
	case f.fleet.Etcd != nil && f.shard.String() != "":
		return errors.New("--shard and --cluster.etcd exclude each other")
	case f.strict && !f.validate:
		return errors.New("--config.strict needs --config.check")
	case !(f.offsetSeconds >= 0 && f.offsetSeconds <= maxSeconds): // NaN fails both
		return fmt.Errorf("--timeout-offset must be from 0 to %d", maxSeconds)
	case f.reloadByItself && (f.reloadSeconds == 0 || f.reloadSeconds > maxSeconds):
		return fmt.Errorf("--config.auto-reload-interval must be from 1 to %d", maxSeconds)
	}
	return f.parseSNMP()
}

// noteGiven finds what the command line names, whatever value it gives. It reports
// an empty file name too, as from an unset variable, which must not start the demo.
func (f *flags) noteGiven(args []string) (namesFile bool) {
	parsed, err := f.app.ParseContext(args)
	if err != nil {
		return false
	}
	for _, element := range parsed.Elements {
		switch clause := element.Clause.(type) {
		case *kingpin.ArgClause:
			namesFile = true
		case *kingpin.FlagClause:
			name := clause.Model().Name
			namesFile = namesFile || name == "config.file"
			f.storage.ByDefault = f.storage.ByDefault && name != "storage.path"
			if f.ignores(name) {
				f.ignored = append(f.ignored, name)
			}
		}
	}
	return namesFile
}

// ignores reports whether a flag has no effect beside the others.
func (f *flags) ignores(name string) bool {
	switch {
	case slices.Contains(blackboxOnly, name), slices.Contains(snmpExporterOnly, name):
		return true
	case strings.HasPrefix(name, "cluster."):
		return f.fleet.Etcd == nil || f.command == "check" && !f.validate
	case name == "config.auto-reload-interval":
		return !f.reloadByItself || f.command == "check"
	case name == "config.enable-auto-reload", name == "timeout-offset", name == "storage.path", strings.HasPrefix(name, "web."):
		return f.command == "check" && !f.validate
	}
	return false
}

func (f *flags) timeoutOffset() time.Duration {
	return time.Duration(f.offsetSeconds * float64(time.Second))
}

func (f *flags) autoReload() time.Duration {
	if !f.reloadByItself {
		return 0
	}
	return time.Duration(f.reloadSeconds) * time.Second
}
