package check

import (
	"slices"
	"testing"
)

var (
	putA    = Event{2, "a", "v1"}
	putB    = Event{3, "b", "v2"}
	deleteA = Event{4, "a", ""}
	keys    = []string{"a", "b"}
)

func TestEachRuleIsBrokenOnlyByItsViolation(t *testing.T) {
	watch := func(key string, start int64, progress int64, events ...Event) func(*History) {
		return func(h *History) {
			w := h.Watch("m1", key, start)
			w.Progress(progress)
			w.Events(events)
		}
	}
	for name, c := range map[string]struct {
		then func(*History)
		want Rule
	}{
		"a later write":            {func(h *History) { h.Reply("put", 4, 5, []Event{{5, "a", "v3"}}) }, ""},
		"a slow reply":             {func(h *History) { h.Reply("get", 2, 3, nil) }, ""},
		"a stale reply":            {func(h *History) { h.Reply("get", 4, 3, nil) }, RevisionGoesBack},
		"a revision used again":    {func(h *History) { h.Reply("put", 2, 3, []Event{{3, "a", "v3"}}) }, TwoHistories},
		"a put at two revisions":   {func(h *History) { h.Read("get", 5, keys[1:], []Event{{5, "b", "v2"}}) }, AppliedTwice},
		"a right read":             {func(h *History) { h.Read("get", 4, keys, []Event{putB}) }, ""},
		"a read of a deleted key":  {func(h *History) { h.Read("get", 4, keys, []Event{putA, putB}) }, WrongRead},
		"a read that lacks a key":  {func(h *History) { h.Read("get", 4, keys, nil) }, WrongRead},
		"a read from the future":   {func(h *History) { h.Read("get", 2, keys, []Event{putA, putB}) }, WrongRead},
		"an unseen deletion":       {func(h *History) { h.Read("get", 5, keys, nil) }, ""},
		"a whole watch":            {watch("", 2, 1, putA, putB, deleteA), ""},
		"a watch of one key":       {watch("a", 2, 1, putA, deleteA), ""},
		"a gap":                    {watch("", 2, 1, putA, deleteA), WatchMisses},
		"a missed start":           {watch("", 2, 1, putB), WatchMisses},
		"a repeated event":         {watch("", 2, 1, putA, putB, putA), WatchGoesBack},
		"an event before a start":  {watch("", 3, 2, putA), WatchStartsEarly},
		"progress before a start":  {watch("", 9, 4), WatchStartsEarly},
		"an event after progress":  {watch("", 2, 2, putA), ProgressRunsAhead},
		"progress past a gap":      {watch("", 2, 3), ProgressRunsAhead},
		"progress past other keys": {watch("b", 4, 4), ""},
	} {
		var got []Rule
		h := New(func(r Rule, _ string) { got = append(got, r) })
		for _, e := range []Event{putA, putB, deleteA} {
			h.Reply("write", h.Latest(), e.Revision, []Event{e})
		}
		c.then(h)
		h.Finish()
		if want := slices.DeleteFunc([]Rule{c.want}, func(r Rule) bool { return r == "" }); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
