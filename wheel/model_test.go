package wheel_test

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/axle/axle/wheel"
)

const (
	never = time.Duration(math.MaxInt64)
	year  = 365 * 24 * time.Hour
)

var shapes = []struct {
	name   string
	levels []wheel.Level
}{
	{"default", nil},
	{"512x10ms+64x1s", []wheel.Level{{Tick: 10 * time.Millisecond, Slots: 512}, {Tick: time.Second, Slots: 64}}},
	{"one level", []wheel.Level{{Tick: time.Millisecond, Slots: 8}}},
	{"one slot", []wheel.Level{{Tick: 1, Slots: 1}}},
	{"odd ratios", []wheel.Level{{Tick: 7, Slots: 4}, {Tick: 21, Slots: 2}, {Tick: 21, Slots: 128}, {Tick: 2100, Slots: 1}}},
	{"longest tick", []wheel.Level{{Tick: never, Slots: 2}, {Tick: never, Slots: 4}}},
}

func TestWheelAgreesWithSortedModel(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			rapid.Check(t, func(t *rapid.T) { checkAgainstModel(t, shape.levels) })
		})
	}
}

func TestAnyValidLevelsAgreeWithSortedModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var levels []wheel.Level
		tick := time.Duration(rapid.Int64Range(1, 1e7).Draw(t, "tick"))
		for range rapid.IntRange(1, 4).Draw(t, "levels") {
			slots := 1 << rapid.IntRange(0, 8).Draw(t, "log slots")
			levels = append(levels, wheel.Level{Tick: tick, Slots: slots})
			tick *= time.Duration(rapid.IntRange(1, slots).Draw(t, "ratio"))
		}
		checkAgainstModel(t, levels)
	})
}

// A record is the model's entry.
type record struct {
	id       wheel.ID
	deadline time.Duration
	value    int
	armed    int
}

// A model does to a plain slice what it does to a wheel, and compares the two.
type model struct {
	w        *wheel.Wheel[int]
	tick     time.Duration
	now      time.Duration // the latest that Expire has been given
	records  []record
	reserved []wheel.ID
	issued   []wheel.ID
	serial   int
}

func checkAgainstModel(t *rapid.T, levels []wheel.Level) {
	w, err := wheel.New[int](levels...)
	if err != nil {
		t.Fatal(err)
	}
	m := &model{w: w, tick: time.Millisecond}
	if levels != nil {
		m.tick = levels[0].Tick
	}
	t.Repeat(map[string]func(*rapid.T){
		"change":  m.change,
		"changes": func(t *rapid.T) { m.changes(t, 6) },
		"crowd":   m.crowd,
		"expire":  func(t *rapid.T) { m.expire(t, m.drawNow(t)) },
		"follow":  m.followNext,
	})
	for len(m.records) > 0 {
		m.pass(t, never, func() bool { return true })
	}
	m.checkNext(t)
}

func (m *model) drawDeadline(t *rapid.T) time.Duration {
	switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
	case kind == 9:
		return rapid.SampledFrom([]time.Duration{math.MinInt64, -1, 0, never - 1, never}).Draw(t, "extreme")
	case kind == 8:
		return time.Duration(rapid.Int64().Draw(t, "any"))
	case kind == 7 && len(m.records) > 0:
		return rapid.SampledFrom(m.records).Draw(t, "tie").deadline
	}
	return m.drawNear(t)
}

// drawNear favours the edges of ticks. Overflow is as good a time as any.
func (m *model) drawNear(t *rapid.T) time.Duration {
	ticks := rapid.Int64Range(-3, 1<<20).Draw(t, "ticks")
	return m.now - m.now%m.tick + time.Duration(ticks)*m.tick + time.Duration(rapid.Int64Range(-1, int64(m.tick)-1).Draw(t, "rest"))
}

func (m *model) drawNow(t *rapid.T) time.Duration {
	if rapid.IntRange(0, 15).Draw(t, "leap") == 7 {
		return max(m.drawDeadline(t), -year)
	}
	return max(m.drawNear(t), -year)
}

// drawID returns an ID that is live, reserved, stale or made up.
func (m *model) drawID(t *rapid.T) wheel.ID {
	switch kind := rapid.IntRange(0, 5).Draw(t, "id kind"); {
	case kind < 3 && len(m.records) > 0:
		return rapid.SampledFrom(m.records).Draw(t, "live").id
	case kind == 3 && len(m.reserved) > 0:
		return rapid.SampledFrom(m.reserved).Draw(t, "reserved")
	case len(m.issued) > 0:
		return rapid.SampledFrom(m.issued).Draw(t, "issued") + wheel.ID(rapid.IntRange(0, 1).Draw(t, "ahead"))<<32
	}
	return wheel.ID(rapid.Uint64().Draw(t, "made up"))
}

func (m *model) index(id wheel.ID) int {
	return slices.IndexFunc(m.records, func(r record) bool { return r.id == id })
}

func (m *model) issue(t *rapid.T, id wheel.ID) wheel.ID {
	if id == 0 || slices.Contains(m.issued, id) {
		t.Fatalf("issued %#x, which is 0 or was issued before", id)
	}
	m.issued = append(m.issued, id)
	return id
}

func (m *model) add(t *rapid.T, deadline time.Duration) {
	m.serial++
	m.records = append(m.records, record{m.issue(t, m.w.Add(deadline, m.serial)), deadline, m.serial, m.serial})
}

// crowd adds enough entries at once to fill several chunks of a bucket.
func (m *model) crowd(t *rapid.T) {
	base, spread := m.drawDeadline(t), rapid.IntRange(1, 100).Draw(t, "spread")
	for i := range rapid.IntRange(1, 80).Draw(t, "crowd") {
		m.add(t, base+time.Duration(i*37%spread))
	}
}

func (m *model) changes(t *rapid.T, most int) {
	for range rapid.IntRange(0, most).Draw(t, "changes") {
		m.change(t)
	}
}

func (m *model) change(t *rapid.T) {
	switch rapid.IntRange(0, 6).Draw(t, "change") {
	case 0:
		m.add(t, m.drawDeadline(t))
	case 1:
		m.move(t, m.drawID(t))
	case 2:
		m.cancel(t, m.drawID(t))
	case 3:
		m.reserved = append(m.reserved, m.issue(t, m.w.Reserve()))
	case 4:
		m.insert(t, m.drawID(t))
	case 5:
		m.checkNext(t)
	case 6:
		m.w.Shrink()
	}
	if m.w.Len() != len(m.records) {
		t.Fatalf("Len = %d, want %d", m.w.Len(), len(m.records))
	}
}

func (m *model) insert(t *rapid.T, id wheel.ID) {
	deadline, i := m.drawDeadline(t), slices.Index(m.reserved, id)
	m.serial++
	if ok := m.w.Insert(id, deadline, m.serial); ok != (i >= 0) {
		t.Fatalf("Insert(%#x) = %v", id, ok)
	}
	if i >= 0 {
		m.reserved = slices.Delete(m.reserved, i, i+1)
		m.records = append(m.records, record{id, deadline, m.serial, m.serial})
	}
}

func (m *model) move(t *rapid.T, id wheel.ID) {
	deadline, i := m.drawDeadline(t), m.index(id)
	if ok := m.w.Move(id, deadline); ok != (i >= 0) {
		t.Fatalf("Move(%#x) = %v", id, ok)
	}
	if i >= 0 {
		m.serial++
		m.records[i].deadline, m.records[i].armed = deadline, m.serial
	}
	m.checkDeadline(t, id)
}

func (m *model) cancel(t *rapid.T, id wheel.ID) {
	want, live := 0, false
	if i := m.index(id); i >= 0 {
		want, live = m.records[i].value, true
		m.records = slices.Delete(m.records, i, i+1)
	} else if i := slices.Index(m.reserved, id); i >= 0 {
		live = true
		m.reserved = slices.Delete(m.reserved, i, i+1)
	}
	if v, ok := m.w.Cancel(id); v != want || ok != live {
		t.Fatalf("Cancel(%#x) = %d, %v; want %d, %v", id, v, ok, want, live)
	}
	m.checkDeadline(t, id)
}

func (m *model) checkDeadline(t *rapid.T, id wheel.ID) {
	want, i := time.Duration(0), m.index(id)
	if i >= 0 {
		want = m.records[i].deadline
	}
	if got, ok := m.w.Deadline(id); got != want || ok != (i >= 0) {
		t.Fatalf("Deadline(%#x) = %d, %v; want %d, %v", id, got, ok, want, i >= 0)
	}
}

// dueAt rounds a deadline up to the tick, in arithmetic that cannot overflow.
func (m *model) dueAt(deadline time.Duration) time.Duration {
	d := big.NewInt(int64(deadline))
	rest := new(big.Int).Neg(d)
	d.Add(d, rest.Mod(rest, big.NewInt(int64(m.tick))))
	if !d.IsInt64() {
		return never
	}
	return time.Duration(d.Int64())
}

func inOrder(a, b record) int {
	return cmp.Or(cmp.Compare(a.deadline, b.deadline), cmp.Compare(a.armed, b.armed))
}

func (m *model) checkNext(t *rapid.T) {
	next, ok := m.w.Next()
	if ok != (len(m.records) > 0) {
		t.Fatalf("Next reports %v with %d entries", ok, len(m.records))
	}
	if !ok {
		return
	}
	if latest := max(m.now, m.dueAt(slices.MinFunc(m.records, inOrder).deadline)); next > latest {
		t.Fatalf("Next = %d, want at most %d", next, latest)
	}
}

// followNext checks that a caller who sleeps until Next does not spin.
func (m *model) followNext(t *rapid.T) {
	next, ok := m.w.Next()
	if !ok || next == never {
		return
	}
	m.pass(t, next, func() bool { return true })
	if after, ok := m.w.Next(); ok && after <= next {
		t.Fatalf("Next = %d after a whole Expire(%d)", after, next)
	}
}

// expire runs a pass whose body may change anything, or break.
func (m *model) expire(t *rapid.T, now time.Duration) {
	busy := rapid.IntRange(0, 8).Draw(t, "busy bodies")
	m.pass(t, now, func() bool {
		busy--
		if busy < 0 {
			return true
		}
		m.changes(t, 3)
		return rapid.IntRange(0, 9).Draw(t, "break") != 5
	})
}

func (m *model) pass(t *rapid.T, now time.Duration, body func() (more bool)) {
	m.now = max(m.now, now)
	slices.SortFunc(m.records, inOrder)
	due := slices.DeleteFunc(slices.Clone(m.records), func(r record) bool { return m.dueAt(r.deadline) > now })
	skipChanged := func() {
		for len(due) > 0 && !slices.Contains(m.records, due[0]) {
			due = due[1:]
		}
	}
	for id, v := range m.w.Expire(now) {
		skipChanged()
		if len(due) == 0 || id != due[0].id || v != due[0].value {
			t.Fatalf("Expire(%d) yielded %#x, %d; due are %v", now, id, v, due)
		}
		m.checkDeadline(t, id)
		more := body()
		if i := slices.Index(m.records, due[0]); i >= 0 {
			m.records = slices.Delete(m.records, i, i+1)
		}
		if !more {
			return
		}
	}
	skipChanged()
	if len(due) > 0 {
		t.Fatalf("Expire(%d) left %v", now, due)
	}
}
