package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
)

// completeWait is how long a scrape waits for the poller to learn its targets.
const completeWait = 3 * time.Second

// metrics answers from memory, and writes as it goes.
func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	part := partOf(r.URL.Query())
	table := s.Engine.Table()
	if !part.ownOnly() {
		table = s.completeTable(r.Context())
	}
	if table == nil {
		http.Error(w, "The poller does not know all its targets yet: it is waiting for a source or for etcd", http.StatusServiceUnavailable)
		return
	}
	turn := s.scrapes.take(r.Context(), w)
	if turn == nil {
		return
	}
	defer turn.end()
	entries, err := part.entries(table)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	var own []*dto.MetricFamily
	if part.hasOwn() {
		own, err = s.registry.Gather()
	}
	if err != nil {
		http.Error(w, "cannot gather the poller's own metrics: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", expo.ContentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Vary", "Accept-Encoding")
	var out io.Writer = turn
	if acceptsGzip(r) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // fails only for a bad level
		defer func() { _ = zipped.Close() }()                 // the scraper has gone
		out = zipped
	}

	for _, family := range own {
		if _, err := expfmt.MetricFamilyToText(out, family); err != nil {
			return
		}
	}
	_ = writeTargets(out, entries) // the scraper has gone
}

// completeTable returns nil if targets are still missing after completeWait. Prometheus would take them for removed.
func (s *server) completeTable(ctx context.Context) *engine.Table {
	for deadline := time.Now().Add(completeWait); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if table := s.Engine.Table(); table.Complete() {
			return table
		}
	}
	return nil
}

// A metricsPart is what the parameters check and target ask for. The check with the empty name stands for the poller's own metrics.
type metricsPart struct{ checks, targets []string }

func partOf(query url.Values) metricsPart { return metricsPart{query["check"], query["target"]} }

func (p metricsPart) hasOwn() bool {
	return p.checks == nil && p.targets == nil || slices.Contains(p.checks, "")
}

func (p metricsPart) ownOnly() bool { return slices.Equal(p.checks, []string{""}) }

// entries fails for a name that nothing has, so that a mistake does not look like a scrape without trouble.
func (p metricsPart) entries(table *engine.Table) ([]*engine.Entry, error) {
	checks, err := p.chosenChecks(table)
	if err != nil {
		return nil, err
	}
	var entries []*engine.Entry
	found := make(map[string]bool, len(p.targets))
	for _, name := range p.targets {
		found[name] = false
	}
	for _, c := range checks {
		if p.targets == nil {
			entries = slices.Grow(entries, len(c.Entries))
		}
		for i := range c.Entries {
			if _, wanted := found[c.Entries[i].Name]; wanted {
				found[c.Entries[i].Name] = true
			} else if p.targets != nil {
				continue
			}
			entries = append(entries, &c.Entries[i])
		}
	}
	for _, name := range p.targets {
		if !found[name] && !slices.ContainsFunc(checks, func(c *engine.Check) bool { return c.ListsName(name) }) {
			return nil, fmt.Errorf("there is no target %.200q", name)
		}
	}
	return entries, nil
}

func (p metricsPart) chosenChecks(table *engine.Table) ([]*engine.Check, error) {
	if p.checks == nil {
		return table.Checks, nil
	}
	for _, name := range p.checks {
		if name != "" && !slices.ContainsFunc(table.Checks, func(c *engine.Check) bool { return c.Config.Name == name }) {
			return nil, fmt.Errorf("there is no check %.200q", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(table.Checks), func(c *engine.Check) bool { return !slices.Contains(p.checks, c.Config.Name) }), nil
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		name, weight, weighted := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q=")
		if name == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
