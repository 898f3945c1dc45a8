package web

import (
	"cmp"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/axle/axle/internal/poller/engine"
	"github.com/axle/axle/internal/poller/probe"
)

const pageSize = 50

// listOrder is the order of the list: what needs attention comes first.
var listOrder = [...]engine.Health{engine.Down, engine.Unknown, engine.Up}

// An overview is one page of the list of targets.
type overview struct {
	Query, Show       string
	Down, Up, Unknown int // of all targets, whatever the search
	Total             int
	Tabs              []tab
	Rows              []row
	From, To, Of      int // the page's place in the list, from 1
	Previous, Next    string
	AskedLimit        int // set when the list has as many targets of /probe as are remembered
}

type tab struct {
	Name, Link string
	Count      int
	Current    bool
}

// A row is a target as the pages show it.
type row struct {
	*engine.Record
	engine.State
	Link           string
	Tone           string // a CSS class
	Reason, Detail string // of the latest run, unless it passed
	Readings       int
	Spark          sparkline
}

func newRow(r *engine.Record) row {
	v := row{Record: r, State: r.State(), Spark: newSparkline(r.History())}
	link := url.Values{"target": {r.Name}}
	if r.Plan.Check != "" {
		link.Set("check", r.Plan.Check)
	} else {
		link.Set("module", r.Plan.Module.Name)
	}
	v.Link, v.Tone = "target?"+link.Encode(), v.Health.String()
	latest := cmp.Or(v.Shortage, v.Last)
	if latest == nil {
		return v
	}
	v.Readings = len(latest.Readings())
	if !latest.Success() {
		v.Reason, v.Detail = reasonText(latest.Reason, latest.Step), latest.Why()
	}
	if v.Shortage != nil || latest.Success() != (v.Health == engine.Up) {
		v.Tone = "warn" // falling, rising or skipped
	}
	return v
}

// listed yields the targets of the checks, and then those of /probe.
func listed(table *engine.Table, asked []*engine.Record) iter.Seq2[*engine.Record, []probe.Label] {
	slices.SortFunc(asked, func(a, b *engine.Record) int {
		return cmp.Or(cmp.Compare(a.Plan.Module.Name, b.Plan.Module.Name), cmp.Compare(a.Name, b.Name))
	})
	return func(yield func(*engine.Record, []probe.Label) bool) {
		for entry := range table.All() {
			if !yield(entry.Record, entry.Labels) {
				return
			}
		}
		for _, record := range asked {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// overview makes one pass over the targets and sorts none, so it stays quick
// however many there are.
func (s *server) overview(w http.ResponseWriter, r *http.Request) {
	query, table, asked := r.URL.Query(), s.Engine.Table(), s.Engine.Asked()
	page := overview{Query: query.Get("q")}
	if len(asked) == engine.AskedLimit {
		page.AskedLimit = len(asked)
	}
	var all [len(listOrder)]int
	var found [len(listOrder)][]*engine.Record
	search := newSearch(page.Query)
	for record, labels := range listed(table, asked) {
		state := record.State()
		all[state.Health]++
		if search.matches(record, &state, labels) {
			found[state.Health] = append(found[state.Health], record)
		}
	}
	page.Down, page.Up, page.Unknown = all[engine.Down], all[engine.Up], all[engine.Unknown]
	page.Total = page.Down + page.Up + page.Unknown

	list := page.choose(found[:], query.Get("show"))
	number, _ := strconv.Atoi(query.Get("page")) // nonsense means the first
	page.turnTo(list, number)
	title := "axle"
	if page.Down > 0 {
		title = fmt.Sprintf("%s down · axle", countText(page.Down))
	}
	s.render(w, http.StatusOK, "overview.html", title, page)
}

// choose sets the tabs, and returns the list of the one called show.
func (o *overview) choose(found [][]*engine.Record, show string) []*engine.Record {
	var lists [][]*engine.Record
	o.Tabs = []tab{{Name: "all", Link: o.link("", 1), Current: true}}
	for _, health := range listOrder {
		t := tab{Name: health.String(), Link: o.link(health.String(), 1), Count: len(found[health])}
		if t.Name == show {
			t.Current, o.Tabs[0].Current, o.Show = true, false, show
			lists = [][]*engine.Record{found[health]}
		} else if o.Show == "" {
			lists = append(lists, found[health])
		}
		o.Tabs[0].Count += t.Count
		if t.Count > 0 || t.Current || health != engine.Unknown {
			o.Tabs = append(o.Tabs, t)
		}
	}
	return slices.Concat(lists...)
}

// turnTo fills in the page of that number, or the nearest that exists.
func (o *overview) turnTo(list []*engine.Record, number int) {
	last := (len(list) + pageSize - 1) / pageSize
	number = max(min(number, last), 1)
	o.From, o.To, o.Of = (number-1)*pageSize+1, min(number*pageSize, len(list)), len(list)
	for _, record := range list[o.From-1 : o.To] {
		o.Rows = append(o.Rows, newRow(record))
	}
	if number > 1 {
		o.Previous = o.link(o.Show, number-1)
	}
	if number < last {
		o.Next = o.link(o.Show, number+1)
	}
}

func (o *overview) link(show string, number int) string {
	var parts []string
	if o.Query != "" {
		parts = append(parts, "q="+url.QueryEscape(o.Query))
	}
	if show != "" {
		parts = append(parts, "show="+show)
	}
	if number > 1 {
		parts = append(parts, "page="+strconv.Itoa(number))
	}
	return strings.TrimSuffix("./?"+strings.Join(parts, "&"), "?")
}
