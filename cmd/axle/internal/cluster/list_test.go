package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Two members read one changing source at different times. From some time on, the second lacks one target.
func TestChurnExplainsItselfAndHidesNoMissingTarget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			size    = rapid.SampledFrom([]int{1, 20, 300, 2000}).Draw(t, "targets")
			refresh = rapid.IntRange(1, 8).Draw(t, "seconds of a refresh")
			phase   = rapid.IntRange(0, refresh-1).Draw(t, "phase")
			percent = rapid.IntRange(0, 5).Draw(t, "percent that change in a refresh")
			random  = rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		)
		source, lists := make([]int, size), [2]targetList{}
		for i := range lists {
			lists[i] = newTargetList(time.Duration(refresh) * time.Second)
		}
		const lost = "the lost target"
		settled, lostAt, doubted, compared := 4*refresh+3, 12*refresh, 0, 0
		for second := range lostAt + 5*refresh + 5 {
			for range (size*percent + random.IntN(100*refresh)) / (100 * refresh) {
				source[random.IntN(size)] = random.Int()
			}
			now := time.Unix(int64(second), 0)
			for i := range lists {
				if (second+i*phase)%refresh == 0 {
					targets := map[string]string{}
					for place, id := range source {
						targets[fmt.Sprint(place, id)] = ""
					}
					if i == 0 || second < lostAt {
						targets[lost] = ""
					}
					lists[i].replace(itemsOf(maps.All(targets)), now)
				}
				lists[i].age(now)
			}
			if second < settled {
				continue
			}
			buckets := len(lists[1].published)
			differs := lists[0].differences(lists[1].published).has(bucketOf(Hash(lost), buckets))
			if second > lostAt+2*refresh && !differs {
				t.Fatalf("%ds after the loss the lists still agree", second-lostAt)
			}
			for b, differing := 0, lists[0].differences(lists[1].published); b < buckets && second < lostAt; b++ {
				compared++
				if differing.has(b) {
					doubted++
				}
			}
		}
		if doubted > compared/10+2*refresh { // A target that lives for a moment may be seen by one member only.
			t.Fatalf("%d of %d buckets were in doubt", doubted, compared)
		}
	})
}

func TestTargetThatKeepsVanishingIsNotPublished(t *testing.T) {
	l := newTargetList(time.Minute)
	for minute := range 20 {
		now := time.Unix(int64(60*minute), 0)
		l.replace([]uint64{7}[:1-minute%2], now)
		l.age(now)
		if minute > 2 && l.published[0] != 0 {
			t.Fatalf("in minute %d others would leave it to this member", minute)
		}
	}
}

func TestTotalsCountEachTargetOnce(t *testing.T) {
	member := func(from, to int) (r record) {
		r.Listed, r.Targets = 9000, 5000
		for i := from; i < to; i++ {
			r.AddDown("check", fmt.Sprint(i))
		}
		return r
	}
	older := record{Checks: []string{"x"}, Census: Census{Counts: Counts{4500, 10}}}
	for name, c := range map[string]struct {
		members []record
		down    int
	}{
		"many are down":        {[]record{member(0, 700), member(700, 1500)}, 1500},
		"some polled twice":    {[]record{member(0, 30), member(20, 50)}, 50},
		"many, by two members": {[]record{member(0, 700), member(0, 700)}, 700},
		"two releases":         {[]record{member(0, 20), older, older}, 20},
	} {
		if got := totalOf(c.members); got != (Counts{9000, c.down}) {
			t.Errorf("%s: the totals are %+v", name, got)
		}
	}
}
