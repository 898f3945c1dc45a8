package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/axle/axle/cmd/axle/internal/engine"
)

// runNow leads back to the target's page, where the result shows when it comes.
func (s *server) runNow(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	switch err := s.Engine.RunNow(r.Context(), query.Get("check"), query.Get("target")); {
	case errors.Is(err, engine.ErrNoTarget):
		refuseControl(w, r, query, err.Error())
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		leadToTarget(w, query)
	}
}

// forget ends the fault of a part that has been replaced or removed.
func (s *server) forget(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	device, part := query.Get("device"), query.Get("part")
	query.Del("device")
	query.Del("part")
	switch entry := s.Engine.Table().Find(query.Get("check"), query.Get("target")); {
	case entry == nil:
		refuseControl(w, r, query, engine.ErrNoTarget.Error())
	case !entry.Forget(device, part, time.Now()):
		refuseControl(w, r, query, "the target has no such fault, or its last poll has read the part as faulty")
	default:
		leadToTarget(w, query)
	}
}

// refuseControl answers a program with 404. A person gets the target's page, which tells how things stand now.
func refuseControl(w http.ResponseWriter, r *http.Request, query url.Values, why string) {
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		query.Set(stayParameter, "1") // The page's policy would stop a form from going on to another member.
		leadToTarget(w, query)
		return
	}
	http.Error(w, why, http.StatusNotFound)
}

func leadToTarget(w http.ResponseWriter, query url.Values) {
	w.Header().Set("Location", "../target?"+query.Encode()) // http.Redirect would not know the prefix
	w.WriteHeader(http.StatusSeeOther)
}
