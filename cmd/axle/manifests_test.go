package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/axle/axle/internal/testserver"
)

func readShipped(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../deploy/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVariableGivesTheListenAddressUnlessAFlagDoes(t *testing.T) {
	t.Setenv("AXLE_WEB_LISTEN_ADDRESS", ":9115")
	for args, want := range map[string]string{"run": "[:9115]", "run --web.listen-address=:1": "[:1]"} {
		f := newFlags()
		if err := f.parse(strings.Fields(args)); err != nil || fmt.Sprint(*f.web.Flags.WebListenAddresses) != want {
			t.Errorf("%s: listens on %v (%v), want %s", args, *f.web.Flags.WebListenAddresses, err, want)
		}
	}
}

func TestImagesModulesHaveNoWarning(t *testing.T) {
	t.Parallel()
	finish(t, exitOK, "--config.check", "--config.strict", "--config.file", newFile(t, "axle.yml", readShipped(t, "modules.yml")))
}

func TestKubernetesManifestRunsTheCommand(t *testing.T) {
	t.Parallel()
	type check struct {
		Get struct{ Path string } `yaml:"httpGet"`
	}
	type mount struct {
		Name string
		Path string `yaml:"mountPath"`
	}
	var manifest struct { // the documents, laid over each other
		Data map[string]string
		Spec struct {
			Service  string                                     `yaml:"serviceName"`
			Claims   []struct{ Metadata struct{ Name string } } `yaml:"volumeClaimTemplates"`
			Template struct {
				Spec struct {
					Containers []struct {
						Args   []string
						Env    []struct{ Name string }
						Mounts []mount `yaml:"volumeMounts"`
						Live   check   `yaml:"livenessProbe"`
						Ready  check   `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	for documents := yaml.NewDecoder(strings.NewReader(readShipped(t, "kubernetes.yml"))); ; {
		if err := documents.Decode(&manifest); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	container := manifest.Spec.Template.Spec.Containers[0]
	file, volume, address := newFile(t, "axle.yml", manifest.Data["axle.yml"]), t.TempDir(), testserver.ClosedAddr(t)
	claimed := slices.IndexFunc(container.Mounts, func(m mount) bool { return m.Name == manifest.Spec.Claims[0].Metadata.Name })
	pairs := []string{"/config/axle.yml", file, container.Mounts[claimed].Path, volume}
	for _, variable := range container.Env {
		pairs = append(pairs, "$("+variable.Name+")", map[string]string{"POD_NAME": "axle-0", "POD_NAMESPACE": "ops"}[variable.Name])
	}
	args := strings.Fields(strings.NewReplacer(pairs...).Replace(strings.Join(container.Args, " ")))
	finish(t, exitOK, append(args, "--config.check", "--config.strict")...)
	replace(t, file, greetingChecks(testserver.ClosedAddr(t)))
	p := launch(t, command(t, append(args, "--web.listen-address="+address)...)).listening()

	// Kubernetes gives this name to a StatefulSet's pod, if the set names a headless Service.
	has(t, p.url, "http://axle-0."+manifest.Spec.Service+".ops.svc:9115")
	if !regexp.MustCompile(`kind: Service\nmetadata:\n  name: ` + manifest.Spec.Service + `\n.*\nspec:\n  clusterIP: None\n`).MatchString(readShipped(t, "kubernetes.yml")) {
		t.Errorf("%s is not a headless Service", manifest.Spec.Service)
	}
	has(t, filesIn(t, volume), "/health.db")
	p.url = "http://" + address
	for _, c := range []check{container.Live, container.Ready} {
		p.await(c.Get.Path, func() bool {
			response, err := client.Get(p.url + c.Get.Path)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK && c.Get.Path != ""
		})
	}
}

// grafanaQueries returns the dashboard's, with its variables as they are when "All" is chosen.
func grafanaQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text := strings.NewReplacer("$job", "axle", "$check", ".+", "$__rate_interval", "1m").Replace(readShipped(t, "grafana.json"))
	if err := json.Unmarshal([]byte(text), &dashboard); err != nil {
		t.Fatal(err)
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).ReplaceAllString(variable.Query, `$1 and on ($2) {$2!=""}`))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) < 3 {
		t.Fatalf("the dashboard has only %q", queries)
	}
	return queries
}

func TestEveryQueryOfTheGrafanaDashboardGivesData(t *testing.T) {
	t.Parallel()
	prometheus := testserver.Program(t, "prometheus")
	if testserver.InNamespace(t) == nil { // where the demo may ping
		return
	}
	// The demo has no certificate, and fails only now and then, so a second poller has one check of each kind.
	site := httptest.NewTLSServer(http.NotFoundHandler())
	defer site.Close()
	demo, other := start(t), start(t, newFile(t, "axle.yml", "modules: {m: {prober: http}}\nchecks: [{module: m, every: 1s, targets: ['"+site.URL+"']}]"))
	address, targets := testserver.ClosedAddr(t), strings.ReplaceAll("'"+demo.url+"', '"+other.url+"'", "http://", "")
	file := newFile(t, "prometheus.yml", "scrape_configs: [{job_name: axle, scrape_interval: 500ms, static_configs: [{targets: ["+targets+"]}]}]")
	testserver.Command(t, address, prometheus, "--config.file="+file, "--web.listen-address="+address, "--storage.tsdb.path=data")
	queries := grafanaQueries(t)
	for _, query := range queries {
		demo.await(query, func() bool {
			return strings.Contains(fetch("http://"+address+"/api/v1/query?query="+url.QueryEscape(query)), `"value":[`)
		})
	}
	t.Logf("%d queries", len(queries))
}
