package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/axle/axle/cmd/axle/internal/cluster"
)

const (
	// stayParameter keeps a request for a target's page from being sent on to another member.
	// Members that disagree for a moment would otherwise send a browser to and fro.
	stayParameter = "here"

	// refreshHeader marks the requests that keep a page fresh. They may not leave the page's origin.
	refreshHeader = "X-Refresh"
)

// A memberLink leads to a page of another member of the fleet.
type memberLink struct {
	cluster.Member
	Link string // empty if the member has not said where it is
}

// otherMembers returns a link to the same path on each other member. The path is relative to a dashboard's root.
func otherMembers(status cluster.Status, path string) (links []memberLink) {
	for _, m := range status.Members {
		if m.Self || len(links) > 0 && links[len(links)-1].Name == m.Name {
			continue
		}
		link := memberLink{Member: m}
		if m.URL != "" {
			link.Link = strings.TrimRight(m.URL, "/") + "/" + path
		}
		links = append(links, link)
	}
	return links
}

// A shareNotice tells the reader of the list that it is only a part of the fleet's.
type shareNotice struct {
	Own    int // targets
	Total  cluster.Counts
	Others []memberLink // to the same search and tab
	Search bool
}

// shareNotice returns nil outside a fleet.
func (s *server) shareNotice(at place) *shareNotice {
	if s.Fleet == nil {
		return nil
	}
	status := s.Fleet.Status()
	at.page = 1
	n := &shareNotice{Own: s.Engine.Table().Len(), Total: status.Total, Search: at.query != ""}
	n.Others, n.Total.Targets = otherMembers(status, strings.TrimPrefix(at.link(), "./")), max(n.Total.Targets, n.Own)
	return n
}

// A missingPage stands in for the page of a target that this poller does not have.
type missingPage struct {
	Back   string
	Poller *memberLink  // the member that has it
	Others []memberLink // that may have it, if this member does not know
}

// missingTarget leads to the member that polls the target, or says where else to look.
func (s *server) missingTarget(w http.ResponseWriter, r *http.Request, query url.Values) {
	page := missingPage{Back: placeOf(query).link()}
	stay := query.Has(stayParameter) || r.Header.Get(refreshHeader) != ""
	if s.Fleet != nil {
		query.Set(stayParameter, "1")
		page.Others = otherMembers(s.Fleet.Status(), "target?"+query.Encode())
		poller := s.Engine.Table().Poller(query.Get("check"), query.Get("target"))
		if i := slices.IndexFunc(page.Others, func(m memberLink) bool { return m.Name == poller }); i >= 0 {
			page.Poller = &page.Others[i]
		}
	}
	switch {
	case page.Poller == nil:
		s.render(w, http.StatusNotFound, "missing.html", "No such target · axle", page)
	case stay || page.Poller.Link == "":
		s.render(w, http.StatusNotFound, "missing.html", "With another member · axle", page)
	default:
		http.Redirect(w, r, page.Poller.Link, http.StatusFound)
	}
}
