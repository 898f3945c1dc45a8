package web

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/axle/axle/cmd/axle/internal/config"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
	"github.com/axle/axle/cmd/axle/internal/health"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

const (
	defaultModule        = "http_2xx"
	timeoutHeader        = "X-Prometheus-Scrape-Timeout-Seconds"
	defaultScrapeTimeout = 120 * time.Second
	longestScrapeTimeout = 24 * time.Hour

	// maxTargetLength bounds what a caller can make the poller remember.
	maxTargetLength = 8 << 10
)

// An answer is the scratch space of one reply.
type answer struct {
	samples []probe.Sample
	text    []byte
}

var answers = sync.Pool{New: func() any { return new(answer) }}

// probe answers 200 whatever the target did, 400 for a request that it will not
// run, and 503 for a shortage of the poller's own.
func (s *server) probe(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	request, err := s.admit(query)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Timeout, err = probeTimeout(r.Header.Get(timeoutHeader), s.TimeoutOffset, request.Module.Timeout)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError) // blackbox_exporter's status
		return
	}
	outcome, err := s.Engine.Ask(r.Context(), request)
	if err == nil && outcome.Reason == probe.Local {
		err = errors.New(outcome.Why())
	}
	if err != nil {
		http.Error(w, "the poller could not run the probe: "+err.Error(), http.StatusServiceUnavailable)
		return
	}

	a, _ := answers.Get().(*answer)
	defer answers.Put(a)
	a.samples = outcome.AppendSamples(a.samples[:0])
	a.text = expo.AppendSamples(a.text[:0], a.samples)
	if query.Get("debug") == "true" {
		plain(w, debugText(outcome, a.text, request.Module))
		return
	}
	w.Header().Set("Content-Type", expo.ContentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(a.text)))
	_, _ = w.Write(a.text) // the scraper has gone
}

// admit turns the query into a request, if the module may be run against that target.
func (s *server) admit(query url.Values) (engine.Request, error) {
	table := s.Engine.Table()
	name := cmp.Or(query.Get("module"), defaultModule)
	r := engine.Request{Module: table.Config.Modules[name], Target: query.Get("target"), Hostname: query.Get("hostname")}
	switch {
	case r.Module == nil:
		s.unknownModule.Inc()
		return r, fmt.Errorf("unknown module %q", name)
	case r.Module.Disabled != "":
		s.disabled.add(table.Config, name)
	case r.Target == "":
		return r, errors.New("the target parameter is missing")
	case len(r.Target) > maxTargetLength:
		return r, fmt.Errorf("the target is longer than %d bytes", maxTargetLength)
	}
	r.Target = decodeAgain(r.Target)
	return r, r.Module.Admit(r.Target, r.Hostname, func() bool { return table.Lists(r.Module, r.Target) })
}

var doubledEscape = regexp.MustCompile(`%25[[:xdigit:]]{2}`)

// decodeAgain undoes a second encoding. blackbox_exporter decodes every target twice, and
// some scrape configurations rely on it, but that spoils a URL that was encoded once.
func decodeAgain(target string) string {
	if strings.Contains(target, "://") && !doubledEscape.MatchString(target) {
		return target
	}
	if decoded, err := url.QueryUnescape(target); err == nil {
		return decoded
	}
	return target
}

// probeTimeout is the scraper's timeout less the offset, or the module's if that
// is smaller. An offset that would leave no time at all is not taken off.
func probeTimeout(header string, offset, module time.Duration) (time.Duration, error) {
	timeout := defaultScrapeTimeout
	if header != "" {
		seconds, err := strconv.ParseFloat(header, 64)
		if err != nil || seconds < 0 || math.IsNaN(seconds) {
			return 0, fmt.Errorf("%s: %q is not a number of seconds", timeoutHeader, header)
		}
		seconds = min(seconds, longestScrapeTimeout.Seconds())
		timeout = cmp.Or(time.Duration(math.Round(seconds*float64(time.Second))), timeout)
	}
	if timeout > offset {
		timeout -= offset
	}
	if module > 0 {
		timeout = min(timeout, module)
	}
	return timeout, nil
}

// debugText has blackbox_exporter's three headings, which scripts look for.
func debugText(o *health.Outcome, metrics []byte, module *config.Module) string {
	verdict := "Probe succeeded"
	if !o.Success() {
		verdict = "Probe failed: " + reasonText(o.Reason, o.Step) + ": " + o.Why()
	}
	return fmt.Sprintf("Logs for the probe:\n%s%s\n\n\n\nMetrics that would have been returned:\n%s\n\n\nModule configuration:\n%s",
		transcriptText(o), verdict, metrics, module.Redacted())
}
