package web

import (
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/health"
)

func TestOutageCountsThoughTheListHasNoRoomForIt(t *testing.T) {
	now := time.Now()
	periods := health.Periods{{Kind: health.WasDown, Start: now.Add(-2 * time.Hour), End: now.Add(-time.Hour)}}
	for range maxIncidents {
		periods = append(periods, health.Period{Kind: health.HadFault, Start: now.Add(-time.Minute), End: now, Ongoing: true})
	}
	if got := newHistory(periods, now).Outages; got != 1 {
		t.Errorf("%d outages, want 1", got)
	}
}
