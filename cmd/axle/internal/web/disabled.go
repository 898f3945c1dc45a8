package web

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/axle/axle/cmd/axle/internal/config"
)

var descDisabled = prometheus.NewDesc("axle_disabled_module_requests_total",
	"Requests to /probe that were refused because their module is disabled.", []string{"module"}, nil)

// A disabledModule is one that the file has, and that cannot run.
type disabledModule struct {
	Name     string
	Why      string // such as "has a mistake on line 7"
	Requests int
}

// disabledRequests counts the requests for each disabled module. Any goroutine may use it.
type disabledRequests struct {
	mu     sync.Mutex
	byName map[string]int
}

// add counts a request for a disabled module of c.
func (d *disabledRequests) add(c *config.Config, name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byName[name] == 0 { // Only a new name makes the map grow, so that is when old ones go.
		kept := map[string]int{}
		for _, m := range d.listLocked(c) {
			kept[m.Name] = m.Requests
		}
		d.byName = kept
	}
	d.byName[name]++
}

// list returns the disabled modules of c, by name.
func (d *disabledRequests) list(c *config.Config) []disabledModule {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.listLocked(c)
}

func (d *disabledRequests) listLocked(c *config.Config) (modules []disabledModule) {
	for _, name := range slices.Sorted(maps.Keys(c.Modules)) {
		if why := c.Modules[name].Disabled; why != "" {
			modules = append(modules, disabledModule{name, why, d.byName[name]})
		}
	}
	return modules
}

func (s *server) collectDisabled(out chan<- prometheus.Metric) {
	for _, m := range s.disabled.list(s.Engine.Table().Config) {
		out <- prometheus.MustNewConstMetric(descDisabled, prometheus.CounterValue, float64(m.Requests), strings.ToValidUTF8(m.Name, "\uFFFD"))
	}
}
