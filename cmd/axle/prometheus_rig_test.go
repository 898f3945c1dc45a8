package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/axle/axle/internal/testserver"
)

// A job is the same sources and rules for Prometheus and for axle. Neither sends its targets anything.
type job struct {
	name string
	keys string // of a check, in YAML's flow style

	// differs is what axle finds in the end, where that is not what Prometheus finds. docs/poller/targets.md gives the reasons.
	differs *string
}

// A pair is a real Prometheus and axle with the same jobs.
type pair struct {
	t          *testing.T
	jobs       []job
	axle       *process
	prometheus string // its URL
	marker     string // a target file, whose change shows that both have caught up
	marks      int
}

// newPair runs both programs behind the words of a command, if there are any.
func newPair(t *testing.T, jobs []job, wrapper ...string) *pair {
	p := &pair{t: t, jobs: jobs, marker: newFile(t, "marker.json", "[]")}
	checks := "modules: {tcp: {prober: tcp}, other: {prober: tcp}}\nchecks:\n"
	scrapes := "global: {scrape_interval: 100y}\nscrape_configs:\n"
	for _, j := range append(slices.Clone(jobs), job{name: "marker", keys: fmt.Sprintf("target_files: [%q]", p.marker)}) {
		checks += fmt.Sprintf("  - {name: %q, module: tcp, allow_modules: [other], schedule: '0 0 29 2 */7', %s}\n", j.name, j.keys)
		if files, found := strings.CutPrefix(j.keys, "target_files: "); found {
			j.keys = "file_sd_configs: [{refresh_interval: 200ms, files: " + strings.Replace(files, "]", "]}]", 1)
		}
		scrapes += fmt.Sprintf("  - {job_name: %q, %s}\n", j.name, j.keys)
	}
	address := testserver.ClosedAddr(t)
	words := append(slices.Clone(wrapper), testserver.Program(t, "prometheus"), "--web.listen-address="+address,
		"--storage.tsdb.path=data", "--config.file="+newFile(t, "prometheus.yml", scrapes))
	testserver.Command(t, address, words[0], words[1:]...)
	words = append(slices.Clone(wrapper), command(t, anyPort, newFile(t, "axle.yml", checks)).Args...)
	p.prometheus, p.axle = "http://"+address, launch(t, exec.Command(words[0], words[1:]...)).listening()
	return p
}

// found has the targets of each job as text.
type found map[string][]string

func (f found) add(job, address string, labels map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		address += fmt.Sprintf(" %s=%.40s", name, labels[name])
	}
	f[job] = append(f[job], address)
}

func (f found) of(job string) string { return strings.Join(slices.Sorted(slices.Values(f[job])), "; ") }

func (p *pair) foundByPrometheus() found {
	var answer struct {
		Data struct {
			ActiveTargets []struct {
				ScrapePool, ScrapeURL string
				Labels                map[string]string
			}
		}
	}
	_ = json.Unmarshal([]byte(fetch(p.prometheus+"/api/v1/targets")), &answer) // no answer has no target
	f := found{}
	for _, t := range answer.Data.ActiveTargets {
		address, query, _ := strings.Cut(strings.TrimPrefix(t.ScrapeURL, "http://"), "/metrics")
		params, _ := url.ParseQuery(strings.TrimPrefix(query, "?")) // Prometheus has encoded it
		maps.DeleteFunc(t.Labels, func(name, value string) bool { return name == "job" || name == "instance" && value == address })
		for _, name := range []string{"hostname", "module"} {
			if params.Has(name) {
				t.Labels["param_"+name] = params.Get(name)
			}
		}
		f.add(t.ScrapePool, cmp.Or(params.Get("target"), address), t.Labels)
	}
	return f
}

func (p *pair) foundByAxle() found {
	var answer struct {
		Targets []struct {
			Check, Target string
			Labels        map[string]string
		}
	}
	_ = json.Unmarshal([]byte(fetch(p.axle.url+"/api/v1/targets?limit=1000")), &answer) // no answer has no target
	f := found{}
	for _, t := range answer.Targets {
		f.add(t.Check, t.Target, t.Labels)
	}
	return f
}

// catchUp returns when both have had time for several refreshes, and show a later change.
func (p *pair) catchUp() {
	time.Sleep(2 * time.Second)
	p.marks++
	mark := fmt.Sprint("127.0.0.1:", p.marks)
	replace(p.t, p.marker, fmt.Sprintf(`[{"targets": [%q]}]`, mark))
	p.axle.await("the marker", func() bool {
		time.Sleep(200 * time.Millisecond)
		return p.foundByPrometheus().of("marker") == mark && p.foundByAxle().of("marker") == mark
	})
}

// begin waits until both have targets for every job.
func (p *pair) begin() {
	p.axle.await("the first targets", func() bool {
		time.Sleep(200 * time.Millisecond)
		return len(p.foundByPrometheus()) == len(p.jobs) && len(p.foundByAxle()) == len(p.jobs)
	})
}

// agree expects the same targets of both, but for the deliberate differences.
func (p *pair) agree() {
	p.catchUp()
	var problems []string
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(time.Second) {
		problems = p.disagreements()
		if problems == nil {
			p.logDifferences()
			return
		}
	}
	p.t.Error(strings.Join(problems, "\n"))
}

func (p *pair) logDifferences() {
	theirs := p.foundByPrometheus()
	for _, j := range p.jobs {
		if j.differs != nil {
			p.t.Logf("%s: axle finds %q, and Prometheus %q", j.name, *j.differs, theirs.of(j.name))
		}
	}
}

func (p *pair) disagreements() (problems []string) {
	theirs, ours := p.foundByPrometheus(), p.foundByAxle()
	for _, j := range p.jobs {
		got, prometheus := ours.of(j.name), theirs.of(j.name)
		if j.differs == nil && got != prometheus || j.differs != nil && got != *j.differs {
			problems = append(problems, fmt.Sprintf("%s:\n  axle       %.300q\n  Prometheus %.300q", j.name, got, prometheus))
		}
	}
	return problems
}
