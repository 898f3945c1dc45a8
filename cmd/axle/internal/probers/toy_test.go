package probers_test

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/cmd/axle/internal/probers/testdata/toy"
	"github.com/axle/axle/cmd/axle/internal/web"
)

func withToy(text string) (*config.Config, error) {
	table := maps.Clone(probers.Table)
	table["toy"] = toy.New
	return config.Parse("axle.yml", []byte(text), table)
}

func TestNewProberTakesOnePackageAndOneLine(t *testing.T) {
	echo := probetest.Serve(t, func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
	c, err := withToy(`
modules:
  plain: {prober: toy}
  secret: {prober: toy, toy: {word: hi, password: hunter2}}
  fenced: {prober: toy, allow_targets: [192.0.2.0/24]}
  broken: {prober: toy, toy: {wrod: hi}}
checks: [{module: secret, targets: ['` + echo + `']}]`)
	if err != nil {
		t.Fatal(err)
	}
	if warnings := c.Warnings.Error(); !strings.Contains(warnings, `axle.yml:6: unknown key "wrod" in toy; did you mean "word"?`) {
		t.Errorf("the warnings are: %s", warnings)
	}
	e, err := engine.Start(c, engine.Options{Once: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = e.Close(context.Background()) }()
	<-e.Ready()
	routes := web.New(web.Options{Engine: e})
	for path, want := range map[string]string{
		"/metrics":                           `probe_toy_echoed_bytes{check="secret",target="` + echo + `",word="hi"} 2`,
		"/config":                            "password: <secret>",
		"/probe?module=plain&target=" + echo: `probe_toy_echoed_bytes{word="hello"} 5`,
		"/probe?module=secret&debug=true&target=" + echo: "< hi<secret>",
		"/probe?module=secret&target=127.0.0.1:1":        "sends a secret",
		"/probe?module=fenced&target=" + echo:            "allow_targets",
		"/probe?module=plain&hostname=a&target=" + echo:  "takes no hostname",
		"/probe?module=broken&target=" + echo:            "has a mistake on line 6",
	} {
		response := httptest.NewRecorder()
		routes.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		if text := response.Body.String(); !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("%s lacks %q, or shows the password:\n%s", path, want, text)
		}
	}
	if _, err := withToy("modules: {m: {prober: toy}}\nchecks: [{module: m, targets: [], labels: {word: a}}]"); err == nil {
		t.Error("a check may set a label of the prober's")
	}
}
