package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/axle/axle/cmd/axle/internal/cluster"
)

// A fleetPage lists the members.
type fleetPage struct{ cluster.Status }

// Percent returns how many of the fleet's targets a member polls.
func (p fleetPage) Percent(m cluster.Member) float64 {
	return 100 * float64(m.Targets) / float64(max(p.Total.Targets, m.Targets, 1))
}

func (s *server) fleet(w http.ResponseWriter, _ *http.Request) {
	if s.Fleet == nil {
		s.render(w, http.StatusNotFound, "fleet.html", "Fleet · axle", nil)
		return
	}
	s.render(w, http.StatusOK, "fleet.html", "Fleet · axle", fleetPage{s.Fleet.Status()})
}

// fleetProblems returns the notices that every page has about the fleet.
func (s *server) fleetProblems() (problems []problem) {
	if s.Fleet == nil {
		return nil
	}
	status := s.Fleet.Status()
	switch {
	case status.Waiting:
		detail := fmt.Sprintf("It waits up to %s for etcd, and then polls every target.", periodText(status.TTL))
		problems = append(problems, problem{"This member does not know its share yet.", detail})
	case status.Problem != nil:
		problems = append(problems, problem{"This member cannot use etcd. It keeps its share, which others may poll too.", status.Problem.Error()})
	}
	if status.Twin {
		problems = append(problems, problem{"Another member has this one's name, so both poll the same targets.", "Give each its own --cluster.member."})
	}
	return problems
}

// A targetGroup is an item of an answer in Prometheus's http_sd format.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// members tells Prometheus where to scrape.
func (s *server) members(w http.ResponseWriter, _ *http.Request) {
	if s.Fleet == nil {
		http.Error(w, "This poller is not in a fleet; see --cluster.etcd", http.StatusNotFound)
		return
	}
	status := s.Fleet.Status()
	if status.Waiting {
		// An error makes Prometheus keep the list that it has.
		http.Error(w, "This member has not heard from etcd yet", http.StatusServiceUnavailable)
		return
	}
	groups, listed := []targetGroup{}, map[string]bool{"": true}
	for _, m := range status.Members {
		u, err := url.Parse(m.URL)
		if err != nil || listed[m.URL] {
			continue
		}
		listed[m.URL] = true
		prefix := strings.TrimRight(u.Path, "/")
		groups = append(groups, targetGroup{Targets: []string{u.Host}, Labels: map[string]string{
			"__scheme__": u.Scheme, "__metrics_path__": prefix + "/metrics", "__meta_axle_member": m.Name,
			"instance":   u.Host + prefix, // members behind one proxy differ only in their paths
			"axle_fleet": status.Name,
		}})
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(w).Encode(groups) // the caller has gone
}

func (s *server) collectFleet(out chan<- prometheus.Metric) {
	if s.Fleet == nil {
		return
	}
	status := s.Fleet.Status()
	emitGauge(out, "axle_cluster_connected", truth(status.Connected()), nil,
		"1 while this member is in touch with etcd.")
	emitGauge(out, "axle_cluster_members", float64(len(status.Members)), nil,
		"Members of the fleet that this one knows of, itself included.")
	emitGauge(out, "axle_cluster_name_conflict", truth(status.Twin), nil,
		"1 while another process has this member's name.")
	emitGauge(out, "axle_cluster_records_skipped", float64(len(status.Skipped)), nil,
		"Records in etcd that are foreign or from a newer version.")
	for i, m := range status.Members {
		if i > 0 && status.Members[i-1].Name == m.Name {
			continue
		}
		labels := prometheus.Labels{"member": m.Name}
		emitGauge(out, "axle_cluster_member_targets", float64(m.Targets), labels,
			"Targets that the member polls.")
		emitGauge(out, "axle_cluster_member_targets_down", float64(m.Down), labels,
			"Targets of the member that are down.")
		emitGauge(out, "axle_cluster_member_unshared_checks", float64(m.Unshared+m.Differing), labels,
			"Checks that the member does not wholly share with this one, because their settings or lists differ.")
		emitGauge(out, "axle_cluster_member_unproven_checks", float64(m.Starting+m.Unable), labels,
			"Checks whose share the member has yet to poll, or cannot wholly probe, so that others poll it too.")
	}
}
