package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/common/version"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/expo"
)

// pagePolicy lets a page use nothing but the poller's own assets, so that a
// slip in escaping could still run no script.
const pagePolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'"

// shortageNotice is how long pages mention a shortage after it was last logged.
const shortageNotice = 2 * time.Minute

// reloadNotice is how long pages announce a reload that succeeded.
const reloadNotice = 30 * time.Second

var (
	//go:embed assets pages
	files embed.FS

	pages = template.Must(template.New("").Funcs(template.FuncMap{
		"count": countText, "duration": durationText, "period": periodText,
		"age": ageText, "moment": momentText, "visible": expo.Visible,
		"span": spanText, "firstLines": firstLines, "plural": pluralText, "search": searchLink,
	}).ParseFS(files, "pages/*.html"))
)

// A frame is what every page shows around its body.
type frame struct {
	Title    string
	Body     any
	Demo     bool
	InFleet  bool
	Version  string
	Stats    engine.Stats
	Problems []problem

	Loading      engine.Loading
	JustReloaded bool
}

// A problem is something wrong with the poller rather than with a target.
type problem struct{ Summary, Detail string }

func (s *server) render(w http.ResponseWriter, status int, page, title string, body any) {
	f := frame{Title: title, Body: body, Demo: s.Demo, InFleet: s.Fleet != nil, Version: version.Version, Stats: s.Engine.Stats()}
	f.Loading = s.Engine.Loading()
	f.JustReloaded = f.Loading.Reloaded && s.Now().Sub(f.Loading.LastSuccess) < reloadNotice
	for _, c := range s.Engine.Table().Checks {
		if text := c.FileProblem(); text != "" {
			f.Problems = append(f.Problems, problem{"The check " + c.Config.Name + " keeps its old targets.", firstLines(text)})
		}
	}
	f.Problems = slices.Concat(f.Problems, s.sourceProblems(), s.fleetProblems(), s.storeProblems())
	for _, m := range s.disabled.list(s.Engine.Table().Config) {
		if m.Requests > 0 {
			f.Problems = append(f.Problems, problem{
				"The module " + m.Name + " is disabled, so its targets are not probed.",
				"It " + m.Why + ". /probe has refused " + pluralText(m.Requests, "request") + " for it.",
			})
		}
	}
	if o := f.Stats.Shortage; o != nil && time.Since(o.At) < shortageNotice {
		f.Problems = append(f.Problems, problem{"The poller has skipped probes. This says nothing about their targets.", o.Why()})
	}

	var html bytes.Buffer
	if err := pages.ExecuteTemplate(&html, page, f); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser has gone
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	// Go would ask the system, and some Windows machines call scripts plain text.
	kind, known := map[string]string{
		"style.css": "text/css; charset=utf-8", "refresh.js": "text/javascript; charset=utf-8", "icon.svg": "image/svg+xml",
	}[r.PathValue("name")]
	if !known {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Cache-Control", "max-age=300")
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("name"))
}
