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

		Reason     string             `json:"reason,omitempty"`
		Message    string             `json:"message,omitempty"`
		Blind      string             `json:"blind,omitempty"`
		BlindSince time.Time          `json:"blind_since,omitzero"`
		Flapping   bool               `json:"flapping,omitempty"`
		Faults     []apiStandingFault `json:"faults,omitempty"`
		Day        *apiAvailability   `json:"last_day,omitempty"`
		Month      *apiAvailability   `json:"last_month,omitempty"`
		History    []apiIncident      `json:"history,omitempty"`
	}
	apiStandingFault struct {
		apiFault
		Since     time.Time `json:"since"`
		Read      bool      `json:"read"`
		GoneSince time.Time `json:"gone_since,omitzero"`
	}
	apiAvailability struct {
		Ratio     *float64 `json:"availability,omitempty"`
		Up        float64  `json:"up_seconds"`
		Down      float64  `json:"down_seconds"`
		Unwatched float64  `json:"unwatched_seconds"`
	}
	apiIncident struct {
		Kind    string    `json:"kind"`
		Start   time.Time `json:"start"`
		Seconds float64   `json:"duration_seconds"`
		Ongoing bool      `json:"ongoing,omitempty"`
		Reason  string    `json:"reason,omitempty"`
		Message string    `json:"message,omitempty"`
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
		page.Targets = append(page.Targets, newAPITarget(t, s.Now()))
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

func newAPITarget(s status, now time.Time) apiTarget {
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
	t.Reason, t.Message, t.Blind, t.BlindSince, t.Flapping = s.Reason.String(), s.Why, string(s.Blind), s.BlindSince.UTC(), s.flaps(now)
	for _, f := range s.Faults() {
		t.Faults = append(t.Faults, apiStandingFault{apiFault(f.Fault), f.Since.UTC(), f.Read, f.GoneSince.UTC()})
	}
	if s.Plan.Check != "" {
		t.addHistory(s.Periods(now), now)
	}
	return t
}

func (t *apiTarget) addHistory(periods health.Periods, now time.Time) {
	t.Day = newAPIAvailability(periods.Timeline(now.Add(-24*time.Hour), now))
	t.Month = newAPIAvailability(periods.Timeline(now.Add(-health.Retention), now))
	for _, p := range incidentsOf(periods) {
		t.History = append(t.History, apiIncident{kindNames[p.Kind], p.Start.UTC(), p.Length().Seconds(), p.Ongoing, p.Reason, p.Why})
	}
}

func newAPIAvailability(line health.Timeline) *apiAvailability {
	a := &apiAvailability{
		Up: line.Total(health.WasUp).Seconds(), Down: line.Total(health.WasDown).Seconds(), Unwatched: line.Total(health.Unwatched).Seconds(),
	}
	if ratio, known := line.Availability(); known {
		a.Ratio = &ratio
	}
	return a
}
