package redfish

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// expandRest is how long $expand is not used after it has failed.
const expandRest = time.Hour

// expandQuery returns the query that asks for a collection with its members, or nothing if the root offers none.
func expandQuery(root gjson.Result) string {
	offer := root.Get("ProtocolFeaturesSupported.ExpandQuery")
	levels := ""
	if offer.Get("Levels").Bool() {
		levels = "($levels=1)"
	}
	switch {
	case offer.Get("NoLinks").Bool():
		return "$expand=." + levels
	case offer.Get("ExpandAll").Bool():
		return "$expand=*" + levels
	}
	return ""
}

// expandRecord is how $expand has gone with one BMC. Any goroutine may use it.
type expandRecord struct {
	mu        sync.Mutex
	worked    bool
	restUntil time.Time
}

func (r *expandRecord) state() (resting, worked bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Now().Before(r.restUntil), r.worked
}

func (r *expandRecord) succeed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.worked = true
}

// rest does without $expand for d from now.
func (r *expandRecord) rest(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restUntil = time.Now().Add(d)
}

// loadCollection asks for the members too where that is offered, and without them where it then fails.
func (w *Walk) loadCollection(ctx context.Context, n *node) page {
	record := &w.session.expansion
	resting, worked := record.state()
	if w.expand == "" || resting {
		return w.get(ctx, n, n.address)
	}
	u, asked := *n.address, time.Now()
	u.RawQuery = w.expand
	p := w.get(ctx, n, &u)
	if p.err == nil && isComplete(p.doc) {
		record.succeed()
		p.expanded = true
		return p
	}
	if p.err != nil && !mayBeExpansion(p.err, worked) {
		return p
	}
	if ctx.Err() != nil || isBusy(p.err) { // there is no second try in this poll
		if isBusy(p.err) || time.Since(asked) > asked.Sub(w.began) {
			record.rest(expandRest)
		}
		return p
	}
	p = w.get(ctx, n, n.address)
	if p.err == nil {
		record.rest(expandRest)
	}
	return p
}

// isComplete reports whether an expanded page has all its members, each with its address.
func isComplete(doc gjson.Result) bool {
	var members int64
	for _, m := range elements(doc.Get("Members")) {
		members++
		if linkOf(m) == "" {
			return false
		}
	}
	return !doc.Get("error").Exists() && (nextLink(doc) != "" || members >= doc.Get(`Members\@odata\.count`).Int())
}

// mayBeExpansion reports whether a request might have gone better without $expand.
func mayBeExpansion(err error, hasWorked bool) bool {
	switch {
	case hasStatus(err, http.StatusNotFound):
		return !hasWorked
	case hasStatus(err, http.StatusUnauthorized), errors.Is(err, errExpired), errors.Is(err, errLogIn):
		return false
	}
	return probe.ReasonOf(err).OfTarget()
}

// restedBefore reports whether $expand was already out of use at t.
func (r *expandRecord) restedBefore(t time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.restUntil.Add(-expandRest).Before(t)
}
