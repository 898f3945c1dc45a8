package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

const defaultAPIPage, largestAPIPage = 100, 1000

// The keys of these types are kept for good.
type (
	apiPage struct {
		Total   int         `json:"total"`
		Page    int         `json:"page"`
		Pages   int         `json:"pages"`
		Targets []apiTarget `json:"targets"`
	}
	apiTarget struct {
		Check   string            `json:"check"`
		Module  string            `json:"module"`
		Target  string            `json:"target"`
		Labels  map[string]string `json:"labels"`
		Health  string            `json:"health"`
		Since   time.Time         `json:"since,omitzero"`
		LastRun *apiRun           `json:"last_run,omitempty"`
		Skipped string            `json:"skipped,omitempty"`
	}
	apiRun struct {
		Time            time.Time  `json:"time"`
		Seconds         float64    `json:"duration_seconds"`
		Success         bool       `json:"success"`
		Reason          string     `json:"reason"`
		Step            uint16     `json:"step"`
		Message         string     `json:"message"`
		Faults          []apiFault `json:"faults,omitempty"`
		ResourcesFailed int        `json:"resources_failed,omitempty"`
		Missing         []string   `json:"conditions_without_value,omitempty"`
	}
	apiFault struct {
		Device string `json:"device"`
		Name   string `json:"name"`
		Kind   string `json:"kind,omitempty"`
	}
)

// apiTargets is the dashboard's list for programs, which are told of their mistakes.
func (s *server) apiTargets(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	_, badPage := positive(query, "page", 1, 1<<31-1)
	size, badLimit := positive(query, "limit", defaultAPIPage, largestAPIPage)
	if err := cmp.Or(badPage, badLimit, knownFilter(query.Get("show"))); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	at := placeOf(query)
	l := s.list(at, size)
	page := apiPage{Total: l.found[at.show], Page: at.page, Pages: l.pages(at.show, size), Targets: []apiTarget{}}
	for _, t := range l.targets {
		page.Targets = append(page.Targets, newAPITarget(t))
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(w).Encode(page) // the caller has gone
}

func positive(query url.Values, name string, fallback, most int) (int, error) {
	text := query.Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%s must be a whole number from 1 to %d, not %.40q", name, most, text)
	}
	return n, nil
}

func knownFilter(name string) error {
	if name != "" && !slices.Contains(filterNames[:], name) {
		return fmt.Errorf("show must be one of %s, not %.40q", strings.Join(filterNames[:], ", "), name)
	}
	return nil
}

func newAPITarget(s status) apiTarget {
	t := apiTarget{Check: s.Plan.Check, Module: s.Plan.Module.Name, Target: s.Name, Labels: map[string]string{}, Health: s.Health.String()}
	for _, label := range s.Labels {
		t.Labels[label.Name] = label.Value
	}
	if s.Health != health.Unknown {
		t.Since = s.Since.UTC()
	}
	if s.Shortage != nil {
		t.Skipped = s.Shortage.Why()
	}
	if o := s.Last; o != nil {
		t.LastRun = &apiRun{
			Time: o.At.UTC(), Seconds: o.Duration.Seconds(), Success: o.Passed(), Reason: o.Verdict().String(), Step: o.Step,
			Message: o.Why(), ResourcesFailed: o.ResourcesFailed(), Missing: o.Findings().Missing,
		}
		for _, f := range o.Findings().Faults {
			t.LastRun.Faults = append(t.LastRun.Faults, apiFault(f))
		}
	}
	return t
}
