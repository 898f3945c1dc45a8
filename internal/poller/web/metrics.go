package web

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"

	"github.com/axle/axle/internal/poller/expo"
)

const (
	// maxScrapes bounds the snapshots that are held at once. More scrapers wait.
	maxScrapes = 4

	// stallLimit is how long a scraper may take no data before it is dropped.
	stallLimit = 30 * time.Second
)

// metrics answers from memory, and writes as it goes.
func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	select {
	case s.scrapes <- struct{}{}:
		defer func() { <-s.scrapes }()
	case <-r.Context().Done():
		return
	}
	own, err := s.registry.Gather()
	if err != nil {
		http.Error(w, "cannot gather the poller's own metrics: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", expo.ContentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Vary", "Accept-Encoding")
	var out io.Writer = impatientWriter{w}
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

// An impatientWriter gives each write stallLimit, so that a scraper which stops
// reading does not keep its place among maxScrapes.
type impatientWriter struct{ http.ResponseWriter }

func (w impatientWriter) Write(b []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallLimit)) // not every writer has one
	return w.ResponseWriter.Write(b)
}
