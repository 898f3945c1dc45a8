package discovery

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/setting"
	"github.com/axle/axle/internal/testserver"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	var r setting.Report
	settings := new(T)
	setting.Decode(&r, "test.yml", []byte(text), settings, "a source")
	if r.Errors() != nil {
		t.Fatal(r.Errors())
	}
	return settings
}

// first returns a source's first update, as text.
func first(s Source) (text string) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.Watch(ctx, func(u Update) {
		cancel()
		if u.Err != nil {
			text = "error: " + u.Err.Error()
		} else {
			text = describe(u.Targets)
		}
	})
	return text
}

func describe(targets []Target) string {
	var parts []string
	for _, t := range targets {
		part := t.Address
		for _, l := range t.Labels {
			part += " " + l.Name + "=" + l.Value
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func askHTTP(t *testing.T, settings string, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		handler(w, r)
	}))
	defer server.Close()
	return first(decode[HTTP](t, fmt.Sprintf("{url: '%s/sd?token=hunter2', %s}", server.URL, settings)).origin(Env{Net: probe.System(nil), UserAgent: "axle/1"}))
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func TestHTTPSourceSpeaksPrometheussProtocol(t *testing.T) {
	got := askHTTP(t, "basic_auth: {username: u, password: p}", func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		request := fmt.Sprintln(r.Method, r.URL, user, password, r.Header.Get("Accept"), r.UserAgent(), r.Header.Get("X-Prometheus-Refresh-Interval-Seconds"))
		if request != "GET /sd?token=hunter2 u p application/json axle/1 60\n" {
			t.Errorf("the request is %s", request)
		}
		fmt.Fprint(w, `[
			{"targets": ["a:1", " b:1 "], "labels": {"rack": "7", "__meta_x": "y", "__param_hostname": "shop.test", "dc": "\u00e9"}},
			{"Targets": ["c:1"]}, {"targets": null, "labels": null}, {}
		]`+"\n")
	})
	if want := strings.Repeat("%s __meta_x=y __param_hostname=shop.test dc=é rack=7; ", 2) + "c:1"; got != fmt.Sprintf(want, "a:1", "b:1") {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, empty := range []string{"[]", "null"} {
		if got := askHTTP(t, "", answer(empty)); got != "" {
			t.Errorf("%s gave %q", empty, got)
		}
	}
}

func TestBadAnswerIsAnErrorThatSaysWhy(t *testing.T) {
	for body, want := range map[string]string{
		``:                                     "ends before its list does",
		`[{"targets": ["a:1"]}`:                "ends before its list does",
		`[{"targets": ["a:1`:                   "ends before its list does",
		`null null`:                            "not a JSON list of groups",
		`{"targets": ["a:1"]}`:                 "not a JSON list of groups",
		`["a:1"]`:                              "not a JSON list of groups",
		`[null]`:                               "not a JSON list of groups",
		`[{"targets": "a:1"}]`:                 "not a JSON list of groups",
		`[{"targets": [1]}]`:                   "not a JSON list of groups",
		`[{"targets": [], "labels": {"a":1}}]`: "not a JSON list of groups",
		`[] []`:                                "not a JSON list of groups",
		`[{"error": "busy"}]`:                  `unknown field "error"`,
		`<html>`:                               "invalid character '<'",
		`[{"targets": [` + strings.Repeat(`"",`, MaxTargets) + `""]}]`:   "more than 1000000 targets",
		`[{"targets": [` + strings.Repeat(`0,`, 4*MaxTargets+1) + `0]}]`: "more than 1000000 targets",
	} {
		if got := askHTTP(t, "", answer(body)); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, want) {
			t.Errorf("%.60s gave %.200q, want %q", body, got, want)
		}
	}
}

func TestFailingServerIsAnErrorThatSaysWhy(t *testing.T) {
	for _, c := range []struct {
		want, settings string
		handler        http.HandlerFunc
	}{
		{"the answer has status 503", "", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "[]", http.StatusServiceUnavailable) }},
		{`the answer has Content-Type "text/html", not application/json`, "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
		}},
		{"no whole answer within the refresh_interval of 100ms", "refresh_interval: 100ms", func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, `[{"targets": ["a:1"]},`)
			_ = http.NewResponseController(w).Flush() // the error is the same without it
			<-r.Context().Done()
		}},
		{"the answer is larger than 128 MiB", "refresh_interval: 10m", func(w http.ResponseWriter, _ *http.Request) {
			_, err := io.WriteString(w, "[")
			for group := "{" + strings.Repeat(" ", 1<<20) + "},"; err == nil; {
				_, err = io.WriteString(w, group)
			}
		}},
	} {
		if got := askHTTP(t, c.settings, c.handler); got != "error: "+c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestSecretsInASourcesURLAreNotShown(t *testing.T) {
	closed := testserver.ClosedAddr(t)
	settings := decode[HTTP](t, fmt.Sprintf("url: http://me:hunter2@%s/sd?token=hunter2", closed))
	origin := settings.origin(Env{Net: probe.System(nil)})
	shown := fmt.Sprintln(origin.Name, first(origin), string(setting.Redacted(settings)))
	if strings.Contains(shown, "hunter2") || !strings.Contains(shown, closed+"/sd") || !strings.Contains(shown, "refused") {
		t.Errorf("shown: %s", shown)
	}
}

func TestSourceThatHasNeverAnsweredIsAskedAgainSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		began, script := time.Now(), "fffpff"
		var asked []time.Duration
		refresher{time.Minute, func(context.Context) (u Update) {
			asked = append(asked, time.Since(began))
			if script[len(asked)-1] == 'f' {
				u.Err = io.EOF
			}
			return u
		}}.Watch(ctx, func(Update) {})
		if got := fmt.Sprint(asked); got != "[0s 1s 3s 7s 1m7s 2m7s]" {
			t.Errorf("it was asked at %s", got)
		}
	})
}

func FuzzHTTPAnswer(f *testing.F) {
	f.Add(`[{"targets": ["b:1", ""], "labels": {"room": "é", "target": "x", "a b": "", "__param_hostname": "h"}}]`)
	f.Fuzz(func(t *testing.T, text string) {
		found, _ := readGroups(strings.NewReader(text))
		for _, target := range openCheck().Rules.Apply(found, nil).Targets {
			for i, l := range target.Labels {
				if probe.LabelNameFault(l.Name) != "" || l.Name == "target" || l.Value == "" || i > 0 && target.Labels[i-1].Name >= l.Name {
					t.Errorf("target %q has labels %+v", target.Address, target.Labels)
				}
			}
		}
	})
}
