package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const firstList = `[{"targets": ["127.0.0.9:9"]}]`

// oddLists each take the place of firstList, in a file and in an HTTP answer.
var oddLists = map[string]string{
	"ordinary":             `[{"targets": ["127.0.0.1:1", "[::1]:2"], "labels": {"rack": "7", "room": "é"}}, {"targets": ["127.0.0.3:3"]}]`,
	"no group":             `[]`,
	"null":                 `null`,
	"nothing":              ``,
	"cut short":            `[{"targets": ["127.0.0.1:1"]}`,
	"an object":            `{"targets": ["127.0.0.1:1"]}`,
	"an unknown key":       `[{"targets": ["127.0.0.1:1"], "error": "busy"}]`,
	"a null group":         `[null, {"targets": ["127.0.0.1:1"]}]`,
	"empty groups":         `[{}, {"targets": null, "labels": null}, {"targets": ["127.0.0.1:1"]}]`,
	"capitals":             `[{"Targets": ["127.0.0.1:1"], "LABELS": {"Rack": "7"}}]`,
	"a repeated label":     `[{"targets": ["127.0.0.1:1"], "labels": {"rack": "7", "rack": "8"}}]`,
	"a repeated target":    `[{"targets": ["127.0.0.1:1", "127.0.0.1:1"]}]`,
	"other labels":         `[{"targets": ["127.0.0.1:1"], "labels": {"rack": "7"}}, {"targets": ["127.0.0.1:1"], "labels": {"rack": "8"}}]`,
	"three host names":     `[{"targets": ["127.0.0.1:1"], "labels": {"__param_hostname": "a.test"}}, {"targets": ["127.0.0.1:1"], "labels": {"__param_hostname": "b.test"}}, {"targets": ["127.0.0.1:1"]}]`,
	"an empty address":     `[{"targets": ["", "127.0.0.1:1"]}]`,
	"a null address":       `[{"targets": [null, "127.0.0.1:1"]}]`,
	"a number as address":  `[{"targets": [7, "127.0.0.1:1"]}]`,
	"spaces":               `[{"targets": [" 127.0.0.1:1 "]}]`,
	"hidden labels":        `[{"targets": ["127.0.0.1:1"], "labels": {"empty": "", "__meta_x": "y", "__tmp": "z", "__address__": "127.0.0.2:2", "instance": "i"}}]`,
	"a number as label":    `[{"targets": ["127.0.0.1:1"], "labels": {"rack": 7}}]`,
	"a null label":         `[{"targets": ["127.0.0.1:1"], "labels": {"rack": null}}]`,
	"a bad label name":     `[{"targets": ["127.0.0.1:1"], "labels": {"a-b": "c"}}]`,
	"a label of axle's":    `[{"targets": ["127.0.0.1:1"], "labels": {"check": "c"}}]`,
	"a long label":         `[{"targets": ["127.0.0.1:1"], "labels": {"rack": "7", "note": "` + strings.Repeat("x", 64<<10) + `"}}]`,
	"escapes":              `[{"targets": ["127.0.0.1:\u0031"], "labels": {"path": "a\/b\ud83d\ude00\t"}}]`,
	"a byte-order mark":    "\uFEFF" + `[{"targets": ["127.0.0.1:1"]}]`,
	"text after the list":  `[{"targets": ["127.0.0.1:1"]}] x`,
	"a comma at the end":   `[{"targets": ["127.0.0.1:1"],}]`,
	"tabs and Windows' CR": "[\r\n\t{\"targets\":\t[\"127.0.0.1:1\"]}\r\n]\r\n",
}

var oddYAML = map[string]string{
	"ordinary":      "- targets:\n  - 127.0.0.1:1\n  labels:\n    rack: 007\n    on: yes\n    size: 1.10\n",
	"nothing":       "",
	"a comment":     "# none\n",
	"anchors":       "- {targets: ['127.0.0.1:1'], labels: &l {rack: a}}\n- {targets: ['127.0.0.2:2'], labels: {<<: *l, room: b}}\n",
	"a bare target": "- targets: 127.0.0.1:1\n",
	"two documents": "- targets: ['127.0.0.1:1']\n---\n- targets: ['127.0.0.2:2']\n",
	"a null group":  "-\n- targets: ['127.0.0.1:1']\n",
	"capitals":      "- Targets: ['127.0.0.1:1']\n",
}

// oddAnswers each take the place of an answer with firstList.
var oddAnswers = map[string]func(http.ResponseWriter){
	"status 500":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
	"status 204":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusNoContent) },
	"status 203":       func(w http.ResponseWriter) { w.WriteHeader(http.StatusNonAuthoritativeInfo) },
	"plain text":       func(w http.ResponseWriter) { w.Header().Set("Content-Type", "text/plain") },
	"a charset":        func(w http.ResponseWriter) { w.Header().Set("Content-Type", `Application/JSON; charset="UTF-8"`) },
	"a body too short": func(w http.ResponseWriter) { w.Header().Set("Content-Length", "9999") },
	"a redirect": func(w http.ResponseWriter) {
		w.Header().Set("Location", "ordinary")
		w.WriteHeader(http.StatusFound)
	},
}

// listDifferences has what axle finds where that is not what Prometheus finds.
var listDifferences = map[string]string{
	// Prometheus refuses the whole list.
	"HTTP: a bad label name":    "127.0.0.1:1",
	"JSON: a bad label name":    "127.0.0.1:1",
	"JSON: a null group":        "127.0.0.1:1",
	"YAML: a null group":        "127.0.0.1:1",
	"JSON: a byte-order mark":   "127.0.0.1:1",
	"JSON: a number as label":   "127.0.0.1:1 rack=7",
	"JSON: a number as address": "127.0.0.1:1; 7",

	// Prometheus takes these as they are.
	"HTTP: spaces":            "127.0.0.1:1",
	"JSON: spaces":            "127.0.0.1:1",
	"HTTP: a label of axle's": "127.0.0.1:1 exported_check=c",
	"JSON: a label of axle's": "127.0.0.1:1 exported_check=c",
	"HTTP: other labels":      "127.0.0.1:1 rack=7",
	"JSON: other labels":      "127.0.0.1:1 rack=7",
	"HTTP: a long label":      "127.0.0.1:1 rack=7",
	"JSON: a long label":      "127.0.0.1:1 rack=7",

	"a hidden file":         "127.0.0.9:9",
	"a rule that reads job": "127.0.0.9:9",

	// Prometheus drops targets without an error.
	"YAML: two documents":          "127.0.0.9:9",
	"a named file that is removed": "127.0.0.9:9",
}

func TestSourcesAndRulesGiveWhatTheyGivePrometheus(t *testing.T) {
	t.Parallel()
	var changed atomic.Bool
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch name := r.URL.Path[1:]; {
		case !changed.Load():
			fmt.Fprint(w, firstList)
		case oddAnswers[name] != nil:
			oddAnswers[name](w)
			fmt.Fprint(w, oddLists["ordinary"])
		default:
			fmt.Fprint(w, oddLists[name])
		}
	}))
	t.Cleanup(source.Close)

	var jobs []job
	add := func(name, keys string) {
		jobs = append(jobs, job{name: name, keys: keys})
		if text, differs := listDifferences[name]; differs {
			jobs[len(jobs)-1].differs = &text
		}
	}
	addHTTP := func(name string) {
		add("HTTP: "+name, fmt.Sprintf("http_sd_configs: [{url: %q, refresh_interval: 1s}]", source.URL+"/"+strings.ReplaceAll(name, " ", "%20")))
	}
	later := map[string]string{} // by the file's path
	addFile := func(kind, name, text string) {
		path := newFile(t, "targets."+strings.ToLower(kind), firstList)
		add(kind+": "+name, fmt.Sprintf("target_files: [%q]", path))
		later[path] = text
	}
	for name, text := range oddLists {
		addHTTP(name)
		addFile("JSON", name, text)
	}
	for name := range oddAnswers {
		addHTTP(name)
	}
	for name, text := range oddYAML {
		addFile("YAML", name, text)
	}
	dir, gone := filepath.Dir(newFile(t, "1.json", firstList)), newFile(t, "gone.json", firstList)
	add("a broken file beside a new one", fmt.Sprintf("target_files: [%q]", filepath.Join(dir, "*.json")))
	later[filepath.Join(dir, "1.json")], later[filepath.Join(dir, "2.json")] = "[", oddLists["ordinary"]
	hidden := filepath.Dir(newFile(t, "1.json", firstList))
	add("a hidden file", fmt.Sprintf("target_files: [%q]", filepath.Join(hidden, "*.json")))
	later[filepath.Join(hidden, ".2.json")] = oddLists["ordinary"]
	add("a rule that reads job", fmt.Sprintf("target_files: [%q], relabel_configs: [{source_labels: [job], target_label: copy}]", newFile(t, "1.json", firstList)))
	add("a named file that is removed", fmt.Sprintf("target_files: [%q]", gone))

	p := newPair(t, jobs)
	p.begin()
	changed.Store(true)
	for path, text := range later {
		replace(t, path, text)
	}
	if err := os.Remove(gone); err != nil {
		t.Fatal(err)
	}
	p.agree()
}

var someRules = []string{
	`{source_labels: [__meta_role], regex: 'web|db', action: keep}`,
	`{source_labels: [__meta_role, rack], separator: '/', regex: 'db/[0-3]', action: Drop}`,
	`{source_labels: [__meta_role], target_label: role}`,
	`{source_labels: [__meta_name], regex: '(?P<host>[^.]*)\.(.*)', target_label: domain, replacement: '$2/${host}$9$$'}`,
	`{source_labels: [__meta_role], regex: '(d.*)', target_label: 'is_${1}', replacement: 'yes'}`,
	`{source_labels: [missing], target_label: rack}`,
	`{source_labels: [missing], regex: '', target_label: lacked, replacement: it}`,
	`{source_labels: [rack, role], separator: null, target_label: joined}`,
	`{target_label: rack, replacement: null}`,
	`{source_labels: [__address__], modulus: 3, target_label: part, action: hashmod}`,
	`{source_labels: [part], regex: 1, action: drop}`,
	`{regex: '__meta_tag_(.+)', action: labelmap}`,
	`{regex: 'r(.*)', replacement: 'copy_of_r$1', action: labelmap}`,
	`{regex: 'rack|dom.*', action: labeldrop}`,
	`{regex: '__.*|job|role', action: labelkeep}`,
	`{source_labels: [__meta_name], target_label: name, action: lowercase}`,
	`{source_labels: [__meta_role], target_label: role, action: uppercase}`,
	`{source_labels: [__meta_tag_zone], target_label: rack, action: dropequal}`,
	`{source_labels: [__meta_role], target_label: role, action: keepequal}`,
	`{source_labels: [__address__], regex: '(.*):\d+', target_label: __address__, replacement: '$1:443'}`,
	`{source_labels: [__address__], regex: '(.*1):\d+', target_label: __param_target, replacement: '$1:22'}`,
	`{source_labels: [__meta_role], regex: cache, target_label: __address__, replacement: ''}`,
	`{source_labels: [__meta_name], target_label: __param_hostname}`,
	`{source_labels: [__meta_role], regex: db, target_label: __param_module, replacement: other}`,
	`{source_labels: [__meta_url, __meta_filepath], target_label: from}`,
	`{source_labels: [__meta_name], target_label: instance}`,
}

func TestRelabellingAgreesWithPrometheus(t *testing.T) {
	t.Parallel()
	var groups []string
	for i := range 9 {
		groups = append(groups, fmt.Sprintf(`{"targets": ["127.0.0.%d:80"], "labels": {"rack": "%d", "__meta_role": %q, "__meta_name": "Host%[1]d.Lab.test", "__meta_tag_zone": "%[4]d"}}`,
			i+1, i, []string{"web", "db", "cache"}[i%3], i%4))
	}
	list := "[" + strings.Join(groups, ",") + "]"
	url, _ := newSource(t, list)
	sources := []string{fmt.Sprintf("http_sd_configs: [{url: '%s'}]", url), fmt.Sprintf("target_files: [%q]", newFile(t, "targets.json", list))}

	var jobs []job
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2*len(someRules) + 40 {
		var rules []string
		if i < 2*len(someRules) {
			rules = []string{someRules[i/2]}
		}
		for len(rules) < 4 && i >= 2*len(someRules) {
			rules = append(rules, someRules[random.IntN(len(someRules))])
		}
		keys := sources[i%2] + ", relabel_configs: [" + strings.Join(rules, ", ") + "]"
		jobs = append(jobs, job{name: fmt.Sprint(i, rules), keys: keys})
	}
	p := newPair(t, jobs)
	p.agree()
	if n := len(p.foundByPrometheus()); n < len(jobs)*3/4 {
		t.Errorf("only %d of %d jobs have targets to compare", n, len(jobs))
	}
}

func TestOneSourceGivesEachDeviceItsOwnCredentials(t *testing.T) {
	t.Parallel()
	device := func(password string) (url string, strangers *atomic.Int64) {
		strangers = new(atomic.Int64)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, sent, _ := r.BasicAuth(); sent != password {
				strangers.Add(1)
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL, strangers
	}
	east, eastStrangers := device("sunrise")
	west, westStrangers := device("sunset")
	greedy, asked := device("none of them")
	const group = `{"targets": [%q], "labels": {"__meta_site": %q}}`
	source, _ := newSource(t, fmt.Sprintf("["+group+","+group+","+group+"]", east, "east", west, "west", greedy, "admin"))
	p := start(t, "--allow-targets=127.0.0.1", newFile(t, "axle.yml", fmt.Sprintf(`
modules:
  east: {prober: http, timeout: 30s, http: {basic_auth: {username: u, password: sunrise}}}
  west: {prober: http, timeout: 30s, http: {basic_auth: {username: u, password: sunset}}}
  admin: {prober: http, timeout: 30s, http: {basic_auth: {username: u, password: everything}}}
checks:
  - name: web
    module: east
    every: 200ms
    allow_modules: [west]
    http_sd_configs: [{url: '%s'}]
    relabel_configs: [{source_labels: [__meta_site], target_label: __param_module}]
`, source)))
	p.shows("/metrics", sample("axle_check_up", "web", east, "1"), fmt.Sprintf("\naxle_check_up{check=\"web\",target=%q,param_module=\"west\"} 1\n", west),
		fmt.Sprintf("\naxle_check_blind{check=\"web\",target=%q,param_module=\"admin\",reason=\"not_allowed\"} 1\n", greedy))
	p.shows("/", "not in the allow_modules")
	if n := eastStrangers.Load() + westStrangers.Load() + asked.Load(); n != 0 {
		t.Errorf("%d requests had a password that was not meant for their device", n)
	}
}
