package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/axle/axle/internal/testserver"
)

const pingChecks = `
modules: {ping: {prober: icmp, timeout: 30s}}
checks: [{module: ping, every: 100ms, targets: [127.0.0.1, '::1']}]
`

// startPinging runs the command as nobody with these capabilities, or as root.
func startPinging(t *testing.T, root bool, capabilities ...uintptr) *process {
	t.Helper()
	file := newFile(t, "axle.yml", pingChecks)
	for _, path := range []string{file, filepath.Dir(file), filepath.Dir(filepath.Dir(file))} {
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	cmd := command(t, file, anyPort)
	if !root {
		cmd.Path = "/proc/self/exe" // The test's own folder is closed to others.
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}, AmbientCaps: capabilities}
	}
	return launch(t, cmd).listening()
}

func TestPingWorksWithEitherPermission(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(*testing.T, *testserver.Namespace) *process{
		"root":       func(t *testing.T, _ *testserver.Namespace) *process { return startPinging(t, true) },
		"capability": func(t *testing.T, _ *testserver.Namespace) *process { return startPinging(t, false, unix.CAP_NET_RAW) },
		"ping sockets": func(t *testing.T, ns *testserver.Namespace) *process {
			ns.AllowPingSockets()
			return startPinging(t, false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			if ns := testserver.InNamespace(t); ns != nil {
				p := begin(t, ns)
				p.shows("/metrics", sample("axle_check_up", "ping", "127.0.0.1", "1"), sample("axle_check_up", "ping", "::1", "1"))
				lacks(t, p.log(), "WARN")
			}
		})
	}
}

func TestPingWithoutPermissionWarnsAndBlamesNoTarget(t *testing.T) {
	t.Parallel()
	if testserver.InNamespace(t) == nil {
		return
	}
	p := startPinging(t, false)
	p.prints(`WARN.*will be skipped.*net\.ipv4\.ping_group_range.*CAP_NET_RAW`)
	p.shows("/metrics", `result="skipped"`)
	has(t, fetch(p.url+"/probe?module=ping&target=127.0.0.1"), "could not run the probe", "ping_group_range")
	metrics := fetch(p.url + "/metrics")
	lacks(t, metrics, sample("axle_check_up", "ping", "127.0.0.1", "0"), "\nprobe_success")
	lacks(t, p.stdout.String(), "down")
}
