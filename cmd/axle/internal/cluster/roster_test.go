package cluster

import (
	"log/slog"
	"testing"
	"time"
)

func TestRosterWaitsForPeersThatEtcdHasForgotten(t *testing.T) {
	entry := func(name string, regrouping bool) Entry {
		return Entry{Key: name + "/X", Leased: true, Value: record{Version: recordVersion, Name: name, Regrouping: regrouping}.encode()}
	}
	for name, c := range map[string]struct {
		revision int64
		listed   []Entry
		after    time.Duration
		want     string
	}{
		"etcd is empty":                {1, nil, 4 * time.Second, "bc"},
		"one peer is back, and waits":  {2, []Entry{entry("b", true)}, 4 * time.Second, "bc"},
		"half a TTL has passed":        {2, []Entry{entry("b", true)}, 5 * time.Second, "b"},
		"one peer has stopped waiting": {2, []Entry{entry("b", false)}, 0, "b"},
		"their leases have ended":      {102, nil, 0, ""},
	} {
		r, now := roster{self: "a/X", ttl: 10 * time.Second, logger: slog.New(slog.DiscardHandler)}, time.Now()
		r.update(Listing{Revision: 100, Entries: []Entry{entry("b", false), entry("c", false)}}, now)
		r.update(Listing{Revision: c.revision, Entries: c.listed}, now)
		r.update(Listing{Revision: c.revision, Entries: c.listed}, now.Add(c.after))
		got := ""
		for _, p := range r.records() {
			got += p.Name
		}
		if got != c.want {
			t.Errorf("%s: the peers are %q, want %q", name, got, c.want)
		}
	}
}

func TestMemberThatLeftIsRememberedForAnHour(t *testing.T) {
	r, now := roster{self: "a/X", logger: slog.New(slog.DiscardHandler)}, time.Now()
	r.update(Listing{Entries: []Entry{{Key: "b/X", Leased: true, Value: record{Version: recordVersion, Name: "b"}.encode()}}}, now)
	for i, after := range []time.Duration{0, time.Hour - time.Second, time.Hour} {
		r.update(Listing{}, now.Add(after))
		if remembered := len(r.departed) == 1; remembered != (i < 2) {
			t.Errorf("after %v those that left are %+v", after, r.departed)
		}
	}
}
