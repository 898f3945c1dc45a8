package web

import (
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/expfmt"

	"github.com/axle/axle/cmd/axle/internal/expo"
)

// metrics answers from memory, and writes as it goes.
func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	turn := s.scrapes.take(r.Context(), w)
	if turn == nil {
		return
	}
	defer turn.end()
	own, err := s.registry.Gather()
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
	newScrape(s.Engine.Table(), out).writeAll()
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
