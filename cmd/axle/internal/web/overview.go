package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/axle/axle/cmd/axle/internal/cluster"
	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/health"
)

const pageSize = 50

// An overview is one page of the list of targets.
type overview struct {
	Share *shareNotice // nil outside a fleet

	Query, Show                             string
	Total, Down, Faulty, Blind, Unknown, Up int // of all targets, whatever the search
	Tabs                                    []tab
	Rows                                    []row
	From, To, Of                            int // the page's place in the list, from 1
	Previous, Next                          string
	AskedLimit                              int // set when the list has as many targets of /probe as are remembered
}

type tab struct {
	Name, Link string
	Count      int
	Current    bool
}

// A row is a target as the pages show it.
type row struct {
	status
	Key            string // the query that names the target
	Anchor         string // the ID of its row in the list
	Link           string // to its page, which leads back to this place in the list
	Tone           string // a CSS class
	Pill, PillTone string
	PillSince      time.Time // since when what the pill says has been so; zero if that is not known
	Flaps          bool
	Notes          []note
	Readings       int
	Spark          sparkline

	// How long ago the last run was, and how long the health and what the pill says have lasted.
	LastRun, HealthAge, PillAge string
}

func newRow(s status, from place, now time.Time) row {
	r := row{status: s, Notes: s.rowNotes(), Spark: newSparkline(s.History()), Flaps: s.flaps(now)}
	key := url.Values{"target": {s.ID()}}
	if s.Plan.Check != "" {
		key.Set("check", s.Plan.Check)
	} else {
		key.Set("module", s.Plan.Module.Name)
	}
	r.Key, r.Link = key.Encode(), "target?"+key.Encode()
	r.Anchor = fmt.Sprintf("row-%x", cluster.Hash(r.Key))
	if back := from.values(); len(back) > 0 {
		r.Link += "&" + back.Encode()
	}
	if o := s.latest(); o != nil {
		r.Readings, r.LastRun = countReadings(o.Readings()), spanText(now.Sub(o.At))
	}
	r.colour()
	r.HealthAge, r.PillAge = spanText(now.Sub(s.Since)), spanText(now.Sub(r.PillSince))
	return r
}

// colour shows a target in green only if nothing is known to be wrong with it.
func (r *row) colour() {
	r.Pill, r.PillTone, r.PillSince = r.Health.String(), r.Health.String(), r.Since
	switch faults := r.Faults(); {
	case r.Stale || r.Health == health.Down:
	case r.Blind != "":
		r.Pill, r.PillTone, r.PillSince = "blind", "warn", r.BlindSince
	case len(faults) > 0:
		oldest := slices.MinFunc(faults, func(a, b health.Fault) int { return a.Since.Compare(b.Since) })
		r.Pill, r.PillTone, r.PillSince = pluralText(len(faults), "fault"), "down", oldest.Since
	case r.ResourcesFailed > 0:
		r.Pill, r.PillTone, r.PillSince = "partial", "warn", time.Time{}
	}
	r.Tone = r.PillTone
	if !r.Stale && r.Pill == r.Health.String() && (r.Shortage != nil || r.Streak > 0) {
		r.Tone = "warn" // skipped, falling or rising
	}
}

func (s *server) overview(w http.ResponseWriter, r *http.Request) {
	at := placeOf(r.URL.Query())
	l := s.list(at, pageSize)
	if last := l.pages(at.show, pageSize); at.page > last {
		at.page = last
		l = s.list(at, pageSize)
	}
	page := overview{
		Query: at.query, Show: at.values().Get("show"), Tabs: tabsOf(&l, at), Of: l.found[at.show],
		Total: l.all[showAll], Down: l.all[showDown], Faulty: l.all[showFaults], Blind: l.all[showBlind],
		Unknown: l.all[showUnknown], Up: l.all[showUp],
	}
	page.Share = s.shareNotice(at)
	if l.asked == engine.AskedLimit {
		page.AskedLimit = l.asked
	}
	for _, target := range l.targets {
		page.Rows = append(page.Rows, newRow(target, at, s.Now()))
	}
	before := (at.page - 1) * pageSize
	page.From, page.To = before+1, before+len(page.Rows)
	if at.page > 1 {
		page.Previous = place{at.query, at.show, at.page - 1}.link()
	}
	if page.To < page.Of {
		page.Next = place{at.query, at.show, at.page + 1}.link()
	}
	s.render(w, http.StatusOK, "overview.html", page.title(), page)
}

func (o *overview) title() string {
	title := "axle"
	if o.Faulty > 0 {
		title = countText(o.Faulty) + " with faults · " + title
	}
	if o.Blind > 0 {
		title = countText(o.Blind) + " blind · " + title
	}
	if o.Down > 0 {
		title = countText(o.Down) + " down · " + title
	}
	return title
}

// tabsOf leaves out the tabs for faults, and for blind and unknown targets, while there are none.
func tabsOf(l *listing, at place) (tabs []tab) {
	for f := range filterCount {
		if l.all[f] > 0 || f == at.show || f == showAll || f == showDown || f == showUp {
			tabs = append(tabs, tab{filterNames[f], place{at.query, f, 1}.link(), l.found[f], f == at.show})
		}
	}
	return tabs
}
