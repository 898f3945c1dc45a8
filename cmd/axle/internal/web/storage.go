package web

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/axle/axle/cmd/axle/internal/store"
)

// storeStatus has no Path if nothing is stored.
func (s *server) storeStatus() store.Status {
	if s.StoreStatus == nil {
		return store.Status{}
	}
	return s.StoreStatus()
}

func (s *server) storeProblems() (problems []problem) {
	status := s.storeStatus()
	if status.Err != nil {
		problems = append(problems, problem{"Health is not being stored, so a restart would forget it. Polling goes on.", status.Path + ": " + status.Err.Error()})
	}
	if len(status.Damaged) > 0 {
		detail := "Remove it to end this notice: " + strings.Join(status.Damaged, ", ")
		problems = append(problems, problem{"A damaged store has been set aside, with the history that it held.", detail})
	}
	return problems
}

func (s *server) collectStore(out chan<- prometheus.Metric) {
	if status := s.storeStatus(); status.Path != "" {
		emitGauge(out, "axle_storage_errors", truth(status.Err != nil), nil, "1 while the targets' health cannot be stored.")
		emitGauge(out, "axle_storage_damaged_files", float64(len(status.Damaged)), nil, "Damaged stores that have been set aside, and not yet removed.")
	}
}
