package main

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// flagsAndDefaults leaves out kingpin's hidden flags.
func flagsAndDefaults() (list []string) {
	model := newFlags().app.Model()
	flags := model.Flags
	for _, c := range model.Commands {
		list = append(list, c.Name)
		flags = append(flags, c.Flags...)
	}
	for _, f := range flags {
		if !f.Hidden {
			list = append(list, strings.TrimSpace("--"+f.Name+" "+strings.Join(f.Default, ",")))
		}
	}
	slices.Sort(list)
	return list
}

func TestCommandsAndFlagsAreKeptForGood(t *testing.T) {
	want := []string{
		"--backend auto", "--config.auto-reload-interval 30", "--config.check", "--config.enable-auto-reload", "--config.file", "--config.strict",
		"--help", "--history.limit", "--json", "--log.format logfmt", "--log.level info", "--log.prober", "--loops 1", "--shard",
		"--timeout-offset 0.5", "--verbose", "--version", "--web.config.file", "--web.external-url",
		"--web.listen-address 127.0.0.1:9115", "--web.route-prefix", "check", "run",
		"--allow-targets", "--storage.path",
		"--config.expand-environment-variables", "--snmp.config.file", "--snmp.debug-packets", "--snmp.module-concurrency",
		"--snmp.source-address", "--snmp.wrap-large-counters true",
		"--cluster.config.file", "--cluster.etcd", "--cluster.member", "--cluster.name axle", "--cluster.ttl 10s",
	}
	if runtime.GOOS == "linux" {
		want = append(want, "--web.systemd-socket")
	}
	slices.Sort(want)
	if got := flagsAndDefaults(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestGuideNamesEveryFlag(t *testing.T) {
	guide, err := os.ReadFile("../../docs/poller/running.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range flagsAndDefaults() {
		if name, _, _ := strings.Cut(flag, " "); !strings.Contains(string(guide), name) {
			t.Errorf("the guide lacks %s", name)
		}
	}
}

func TestFileMayBeNamedInAnyOfTheWays(t *testing.T) {
	for _, line := range []string{"a.yml", "run a.yml", "--config.file=a.yml", "check --config.file a.yml", "--config.check a.yml"} {
		f := newFlags()
		if err := f.parse(strings.Fields(line)); err != nil || f.file != "a.yml" {
			t.Errorf("%s: file %q, %v", line, f.file, err)
		}
	}
}

func TestBadFlagIsNamed(t *testing.T) {
	for line, message := range map[string]string{
		"check":                     "name a configuration file",
		"--config.check":            "name a configuration file",
		"run,":                      "name a configuration file",
		"--config.file,":            "name a configuration file",
		"run,a.yml,--config.file=b": "two configuration files",
		"--shard=0/3":               "I from 1 to N",
		"--allow-targets=a b":       "is not a host",
		"--allow-targets=/run/s":    "is not a host",
		"--loops=-1":                "--loops",
		"--backend=kqueue":          "kqueue",
		"--timeout-offset=NaN":      "--timeout-offset",
		"--log.level=loud":          "loud",
		"run,--json":                "--json",

		"--config.enable-auto-reload,--config.auto-reload-interval=0": "--config.auto-reload-interval",
	} {
		if err := newFlags().parse(strings.Split(line, ",")); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: %v, want %q", line, err, message)
		}
	}
}

func TestBadFlagExitsWith2(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--nonsense", "--web.listen-address=9115", "--web.config.file=none.yml", "--web.external-url=axle"} {
		stdout, stderr := finish(t, exitBadInput, flag)
		name, _, _ := strings.Cut(flag, "=")
		has(t, stderr, name)
		lacks(t, stdout, "Dashboard")
	}
}

func TestVersionAndHelpGoToStandardOutput(t *testing.T) {
	t.Parallel()
	stdout, _ := finish(t, exitOK, "--version")
	has(t, stdout, "axle, version ", runtime.Version())
	lacks(t, stdout, "version  (")
	stdout, _ = finish(t, exitOK, "-h")
	has(t, stdout, "--shard", "check")
}

func TestFlagWithoutEffectIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"--history.limit=5 --log.prober=debug":                           "history.limit log.prober",
		"--config.auto-reload-interval=5":                                "config.auto-reload-interval",
		"--config.auto-reload-interval=5 --config.enable-auto-reload":    "",
		"check a.yml --timeout-offset=1 --web.route-prefix=/a --loops=2": "timeout-offset web.route-prefix",
		"run a.yml --timeout-offset=1 --web.route-prefix=/a":             "",
	} {
		f := newFlags()
		if err := f.parse(strings.Fields(line)); err != nil || strings.Join(f.ignored, " ") != want {
			t.Errorf("%s: got %q, %v, want %q", line, f.ignored, err, want)
		}
	}
}
