package simulated

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// isFault reports that the test or chance did this to the world, or undid it.
func (k kind) isFault() bool {
	switch k {
	case faultsSet, linkFaultsSet, crashed, restarted, stalled, partitioned, blocked, healed, linkReset, clockStepped,
		diskFailed, diskDamaged:
		return true
	}
	return false
}

// isTraffic reports that such events come in runs, which reports fold.
func (k kind) isTraffic() bool {
	switch k {
	case wrote, delivered, read, turned, offloadEnded, diskWritten, diskSynced:
		return true
	}
	return false
}

func (e event) phrase() string {
	text := phrases[e.kind]
	if strings.Contains(text, "%d") {
		text = fmt.Sprintf(text, e.size)
	}
	return strings.TrimSpace(text + " " + e.text)
}

func (e event) String() string { return line{at: e.at, subject: e.subject, text: e.phrase()}.String() }

// line describes one event, or what one subject did in a run of traffic.
type line struct {
	at      time.Duration
	kind    kind
	subject subject
	text    string
	bytes   string // the start of what it wrote, quoted
}

func (l line) String() string {
	if l.subject == nil {
		return fmt.Sprintf("%12.6fs  %s", l.at.Seconds(), l.text)
	}
	return fmt.Sprintf("%12.6fs  %s %s", l.at.Seconds(), l.subject, l.text)
}

func fold(events []event) (lines []line) {
	for len(events) > 0 {
		e := events[0]
		if !e.kind.isTraffic() {
			lines, events = append(lines, line{at: e.at, kind: e.kind, subject: e.subject, text: e.phrase()}), events[1:]
			continue
		}
		end := slices.IndexFunc(events, func(e event) bool { return !e.kind.isTraffic() })
		if end < 0 {
			end = len(events)
		}
		for _, own := range groups(events[:end], func(e event) subject { return e.subject }) {
			lines = append(lines, summarise(own))
		}
		events = events[end:]
	}
	return lines
}

// groups sorts events by a key, in the order in which the keys first appear.
func groups[K comparable](events []event, key func(event) K) (all [][]event) {
	index := map[K]int{}
	for _, e := range events {
		i, ok := index[key(e)]
		if !ok {
			i, all = len(all), append(all, nil)
			index[key(e)] = i
		}
		all[i] = append(all[i], e)
	}
	return all
}

// summarise describes one subject's traffic.
func summarise(events []event) line {
	l := line{at: events[0].at, kind: events[0].kind, subject: events[0].subject}
	for i, e := range events {
		if e.kind == wrote {
			if events[i].text = ""; l.bytes == "" {
				l.bytes = e.text
			}
		}
	}
	var parts []string
	for _, alike := range groups(events, func(e event) event { return event{kind: e.kind, text: e.text} }) {
		total := alike[0]
		for _, e := range alike[1:] {
			total.size += e.size
		}
		if parts = append(parts, total.phrase()); len(alike) > 1 {
			parts[len(parts)-1] += fmt.Sprintf(" (%d times)", len(alike))
		}
	}
	l.text = strings.Join(parts, ", ")
	return l
}

// Recent describes the last events, oldest first.
func (w *World) Recent() string {
	const shown = 40
	lines := fold(w.history.recent.inOrder())
	var text strings.Builder
	for _, l := range lines[max(len(lines)-shown, 0):] {
		fmt.Fprintln(&text, l)
	}
	return text.String()
}

// Injected describes the faults so far, oldest first.
func (w *World) Injected() string {
	var text strings.Builder
	if missed := w.history.faults.missed; missed > 0 {
		fmt.Fprintf(&text, "    (%d earlier ones)\n", missed)
	}
	for _, e := range w.history.faults.inOrder() {
		fmt.Fprintln(&text, e)
	}
	return text.String()
}

// String lists the fields that are set.
func (f Faults) String() string {
	type plain Faults
	set := slices.DeleteFunc(strings.Fields(strings.Trim(fmt.Sprintf("%+v", plain(f)), "{}")), func(field string) bool {
		_, value, _ := strings.Cut(field, ":")
		return value == "0" || value == "0s" || value == "false"
	})
	return "{" + strings.Join(set, " ") + "}"
}
