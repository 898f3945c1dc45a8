package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/axle/axle/internal/testserver"
)

// TestImageTakesTheChartsArguments builds the Dockerfile without a registry: its
// base is an image of this machine's Go and certificates. Its namespace has no network.
func TestImageTakesTheChartsArguments(t *testing.T) {
	testserver.Slow(t)
	ns := testserver.InNamespace(t)
	if ns == nil {
		return
	}
	store := t.TempDir()
	storage := []string{"--root", filepath.Join(store, "root"), "--runroot", filepath.Join(store, "run"), "--storage-driver", "vfs"}
	buildah := func(args ...string) string { return strings.TrimSpace(ns.Run("buildah", append(storage, args...)...)) }
	goEnv := func(name string) string { return strings.TrimSpace(ns.Run("go", "env", name)) }

	base := buildah("from", "scratch")
	buildah("copy", base, "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/")
	buildah("config", "--env", "GOMODCACHE=/modules", "--env", "GOCACHE=/cache", "--env", "GOTMPDIR=/cache",
		"--env", "GOFLAGS="+goEnv("GOFLAGS"), "--env", "GOPROXY=off", base)
	buildah("commit", base, "localhost/go")
	buildah("build", "--isolation", "chroot", "--pull-never", "--build-arg", "GO_IMAGE=localhost/go", "--tag", "localhost/axle",
		"--volume", goEnv("GOROOT")+":/usr/local/go:ro", "--volume", goEnv("GOMODCACHE")+":/modules:ro", "--volume", goEnv("GOCACHE")+":/cache", "../..")
	t.Log(buildah("images", "localhost/axle"))
	setting := func(field string) []string {
		return strings.Fields(buildah("inspect", "--type", "image", "--format", "{{range .OCIv1.Config."+field+"}}{{.}} {{end}}", "localhost/axle"))
	}

	ns.AllowPingSockets()
	container, chartFile := buildah("from", "--pull-never", "localhost/axle"), newFile(t, "blackbox.yaml", "modules: {icmp: {prober: icmp}}")
	buildah("copy", "--chmod", "644", container, chartFile, "/config/")
	for name, tc := range map[string]struct{ options, args []string }{
		"its own":              {nil, setting("Cmd")},
		"the chart's":          {[]string{"--user", "1000:1000", "--cap-drop", "all"}, []string{"--config.file=/config/blackbox.yaml", "--history.limit=1000"}},
		"the chart's, no file": {[]string{"--user", "1000:1000", "--cap-drop", "all"}, []string{"--config.file=/etc/blackbox_exporter/config.yml"}},
	} {
		t.Run(name, func(t *testing.T) {
			const address = "127.0.0.2:9115" // not the default's, so the image's variable must have worked
			run := slices.Concat(storage, []string{"run", "--isolation", "chroot"}, tc.options, []string{container, "--"}, setting("Entrypoint"), tc.args)
			testserver.Command(t, address, testserver.Program(t, "buildah"), run...)
			has(t, fetch("http://"+address+"/-/healthy"), "ealthy")
			has(t, fetch("http://"+address+"/probe?module=icmp&target=127.0.0.1"), "\nprobe_success 1\n")
		})
	}
	t.Run("its store", func(t *testing.T) {
		const address = "127.0.0.2:9115"
		buildah("copy", "--chmod", "644", container, newFile(t, "checks.yml", greetingChecks("127.0.0.1:1")), "/config/")
		run := slices.Concat(storage, []string{"run", "--isolation", "chroot", container, "--"}, setting("Entrypoint"), []string{"/config/checks.yml"})
		server := testserver.Command(t, address, testserver.Program(t, "buildah"), run...)
		has(t, fetch("http://"+address+"/metrics"), "\naxle_storage_errors 0\n")
		has(t, server.Output(), "folder=/var/lib/axle/9115")
	})
	has(t, buildah("inspect", "--type", "image", "--format", "{{.OCIv1.Config.Volumes}}", "localhost/axle"), "/var/lib/axle")
	has(t, buildah("inspect", "--type", "image", "--format", "{{.OCIv1.Config.User}}", "localhost/axle"), "65534")
}
