package core

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// A tally counts things by their description.
type tally map[string]int

// Dump lists what is alive.
func (l *Loop) Dump(w io.Writer) error {
	l.CheckCaller()
	var text strings.Builder
	l.timerTally().print(&text, "timers")
	l.originTally(&l.ports).print(&text, "ports")
	coroutines := tally{}
	for _, description := range l.Coroutines() {
		coroutines[description]++
	}
	coroutines.print(&text, "coroutines")
	running, waiting := l.offloadTallies()
	running.print(&text, "offloads running")
	waiting.print(&text, "offloads waiting")
	l.originTally(&l.subscriptions).print(&text, "signal handlers")
	if l.debug == nil {
		text.WriteString("Set Options.Debug or " + debugVariable + "=1 to see where each was made, and where coroutines wait.\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (l *Loop) timerTally() tally {
	if l.debug == nil {
		armed := l.armedTimers()
		if _, firing := l.timers.Deadline(l.firing); firing {
			armed--
		}
		return tally{"": armed}
	}
	t := tally{}
	for id, s := range l.debug.timers.of {
		if l.isArmed(id) {
			t[s.String()]++
		}
	}
	return t
}

func (l *Loop) originTally(list *hooks) tally {
	t := tally{}
	for h := range list.all {
		t[l.origin(h)]++
	}
	return t
}

func (l *Loop) offloadTallies() (running, waiting tally) {
	running, waiting = tally{}, tally{}
	for n := range l.lanes {
		n.mu.Lock()
		for c := range n.calls {
			if c.phase == callWaiting {
				waiting[l.origin(&c.hook)]++
			} else {
				running[l.origin(&c.hook)]++
			}
		}
		n.mu.Unlock()
	}
	return running, waiting
}

func (l *Loop) origin(h *Hook) string {
	if l.debug == nil {
		return ""
	}
	return l.debug.origins.of[h].String()
}

// Coroutines describes each coroutine that has not ended, oldest first: by its
// function or, with Debug on, by where it was made and where it waits.
func (l *Loop) Coroutines() []string {
	var all []string
	for h := range l.others.all {
		c, ok := h.closer.(Coroutine)
		if !ok {
			continue
		}
		if l.debug == nil {
			all = append(all, c.Function())
			continue
		}
		state := "has not started"
		if wait, waited := l.debug.waits.of[h]; c == l.coroutine {
			state = "is running"
		} else if waited {
			state = "waits in " + wait.String()
		}
		all = append(all, l.origin(h)+"\n\t"+state)
	}
	return all
}

// print lists the most numerous first.
func (t tally) print(text *strings.Builder, title string) {
	total := 0
	for _, n := range t {
		total += n
	}
	fmt.Fprintf(text, "%s: %d\n", title, total)
	byCount := func(a, b string) int { return cmp.Or(cmp.Compare(t[b], t[a]), cmp.Compare(a, b)) }
	for _, description := range slices.SortedFunc(maps.Keys(t), byCount) {
		if description != "" {
			fmt.Fprintf(text, "%7d  %s\n", t[description], strings.ReplaceAll(description, "\t", "           "))
		}
	}
}
