package fleet

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/http1"
)

// A source is an http_sd server whose list changes. Each member asks at its own path.
type source struct {
	listed [discoveredTargets]span // each target comes once and goes once

	// For a while, one member may get errors, or a list that lacks every other target.
	odd            string
	failing, short span
}

// A span is the time from one moment of a run until another.
type span struct{ from, until time.Duration }

func (s span) has(at time.Duration) bool { return s.from <= at && at < s.until }

// An answer is a list that the source gave to a member.
type answer struct {
	at    time.Duration
	ports []int
}

func (f *fleet) serveSource(loop *axle.Loop) *source {
	random := loop.Rand()
	draw := func() span { // A third begin before the run.
		from := upTo(random, (warmUp+chaos)*3/2) - (warmUp+chaos)/2
		return span{from, max(from, 0) + upTo(random, 4*discoveredBound)}
	}
	s := &source{odd: pollers[random.IntN(len(pollers))]}
	for i := range s.listed {
		s.listed[i] = draw()
	}
	switch random.IntN(3) {
	case 0:
		s.failing = draw()
	case 1:
		s.short = draw()
	}
	if _, err := http1.Serve(loop, "tcp", ":80", http.HandlerFunc(f.answerMember), http1.ServerOptions{}); err != nil {
		f.t.Fatal(err)
	}
	return s
}

// list returns the ports of a member's targets.
func (s *source) list(member string, at time.Duration) (ports []int) {
	for i, listed := range s.listed {
		hidden := member == s.odd && s.short.has(at) && i%2 == 0
		if listed.has(at) && !hidden {
			ports = append(ports, firstDiscovered+i)
		}
	}
	return ports
}

func (f *fleet) answerMember(w http.ResponseWriter, r *http.Request) {
	member, now := strings.TrimPrefix(r.URL.Path, "/"), f.now()
	if member == f.source.odd && f.source.failing.has(now) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	ports, targets := f.source.list(member, now), []string{}
	for _, number := range ports {
		targets = append(targets, address(number))
	}
	l := f.latestLife(member)
	l.answers = append(l.answers, answer{now, ports})
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode([]map[string][]string{{"targets": targets}}) // The member may have died.
}

// hasDiscovered reports whether the target was in the last list that the member had got by that time.
func (l *life) hasDiscovered(port int, at time.Duration) bool {
	for _, a := range slices.Backward(l.answers) {
		if a.at <= at {
			return slices.Contains(a.ports, port)
		}
	}
	return false
}
