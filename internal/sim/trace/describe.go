package trace

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// isFault reports that the test or chance did this to the world, or undid it.
func (k Kind) isFault() bool {
	switch k {
	case FaultsSet, LinkFaultsSet, Crashed, Restarted, Stalled, Partitioned, Blocked, Healed, LinkReset, ClockStepped,
		DiskFailed, DiskDamaged, Signalled:
		return true
	}
	return false
}

// isStory reports that such events are few, and tell a reader the most.
func (k Kind) isStory() bool {
	return k.isFault() || k == Logged || k == Printed || k == ProgramStarted || k == ProgramEnded
}

// isTraffic reports that such events come in runs, which reports fold.
func (k Kind) isTraffic() bool {
	switch k {
	case Wrote, Delivered, Read, Turned, OffloadEnded, DiskWritten, DiskSynced:
		return true
	}
	return false
}

func (e Event) phrase() string {
	text := phrases[e.Kind]
	if e.Kind == Printed {
		return text + " " + printable(e.Text)
	}
	if strings.Contains(text, "%d") {
		text = fmt.Sprintf(text, e.Size)
	}
	return strings.TrimSpace(text + " " + e.Text)
}

func (e Event) String() string { return line{at: e.At, subject: e.Subject, text: e.phrase()}.String() }

// line describes one event, or what one subject did in a run of traffic.
type line struct {
	number  int // of its first event
	at      time.Duration
	kind    Kind
	subject Subject
	text    string
	bytes   string // the start of what it wrote, quoted
}

func (l line) String() string {
	if l.subject == nil {
		return fmt.Sprintf("%12.6fs  %s", l.at.Seconds(), l.text)
	}
	return fmt.Sprintf("%12.6fs  %s %s", l.at.Seconds(), l.subject, l.text)
}

func fold(events []Event) (lines []line) {
	for len(events) > 0 {
		e := events[0]
		if !e.Kind.isTraffic() {
			lines, events = append(lines, line{number: e.number, at: e.At, kind: e.Kind, subject: e.Subject, text: e.phrase()}), events[1:]
			continue
		}
		end := slices.IndexFunc(events, func(e Event) bool { return !e.Kind.isTraffic() })
		if end < 0 {
			end = len(events)
		}
		for _, own := range groups(events[:end], func(e Event) Subject { return e.Subject }) {
			lines = append(lines, summarise(own))
		}
		events = events[end:]
	}
	return lines
}

// groups sorts events by a key, in the order in which the keys first appear.
func groups[K comparable](events []Event, key func(Event) K) (all [][]Event) {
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
func summarise(events []Event) line {
	l := line{number: events[0].number, at: events[0].At, kind: events[0].Kind, subject: events[0].Subject}
	for i, e := range events {
		if e.Kind == Wrote {
			events[i].Text = ""
			if l.bytes == "" {
				l.bytes = e.Text
			}
		}
	}
	var parts []string
	for _, alike := range groups(events, func(e Event) Event { return Event{Kind: e.Kind, Text: e.Text} }) {
		total := alike[0]
		for _, e := range alike[1:] {
			total.Size += e.Size
		}
		parts = append(parts, total.phrase())
		if len(alike) > 1 {
			parts[len(parts)-1] += fmt.Sprintf(" (%d times)", len(alike))
		}
	}
	l.text = strings.Join(parts, ", ")
	return l
}

// Recent describes the last events, oldest first. If programs have run, it
// reaches further back for their output.
func (h *History) Recent() string {
	const shown = 40
	lines := last(fold(h.recent.inOrder()), shown)
	if len(lines) == 0 {
		return ""
	}
	var text strings.Builder
	earlier := h.story.before(lines[0].number)
	if slices.ContainsFunc(earlier, func(e Event) bool { return e.Kind == Printed }) {
		for _, e := range last(earlier, shown) {
			fmt.Fprintln(&text, e)
		}
		text.WriteString("    (above, sockets and files are left out)\n")
	}
	for _, l := range lines {
		fmt.Fprintln(&text, l)
	}
	return text.String()
}

func last[T any](all []T, count int) []T { return all[max(len(all)-count, 0):] }

// Injected describes the faults so far, oldest first.
func (h *History) Injected() string {
	var text strings.Builder
	if missed := h.faults.missed; missed > 0 {
		fmt.Fprintf(&text, "    (%d earlier ones)\n", missed)
	}
	for _, e := range h.faults.inOrder() {
		fmt.Fprintln(&text, e)
	}
	return text.String()
}
