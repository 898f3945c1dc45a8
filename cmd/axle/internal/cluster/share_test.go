package cluster

import (
	"fmt"
	"math"
	"testing"
)

// ownerAmong returns the one member whose share has the target.
func ownerAmong(t *testing.T, members []string, target string) (owner string) {
	t.Helper()
	for _, name := range members {
		share := Share{self: Hash(name), sharers: make([]sharer, 0, len(members))}
		for _, sharer := range members {
			if sharer != name {
				share.sharers = append(share.sharers, newSharer(sharer, &claim{Steady: true}, nil))
			}
		}
		if share.Owns(target) {
			if owner != "" {
				t.Fatalf("%s and %s both own %s", owner, name, target)
			}
			owner = name
		}
	}
	if owner == "" {
		t.Fatalf("nobody owns %s", target)
	}
	return owner
}

func TestNewMemberTakesAnEvenShareAndNothingElseMoves(t *testing.T) {
	const targets = 20_000
	members := []string{"poller-0:9115"}
	for n := 2; n <= 8; n++ {
		added := fmt.Sprintf("poller-%d:9115", n-1)
		shares := map[string]float64{}
		for i := range targets {
			target := fmt.Sprintf("10.0.%d.%d:22", i/250, i%250)
			before, after := ownerAmong(t, members, target), ownerAmong(t, append(members, added), target)
			if after != before && after != added {
				t.Fatalf("%s moved from %s to %s when %s came", target, before, after, added)
			}
			shares[after]++
		}
		members = append(members, added)
		for _, name := range members {
			if even := targets / float64(n); math.Abs(shares[name]-even) > 4*math.Sqrt(even) {
				t.Errorf("of %d members, %s has %v targets", n, name, shares[name])
			}
		}
	}
}

// Members of different releases must agree. The owners were worked out with a
// separate program, from the description in docs/compatibility.md.
func TestOwnersArePinned(t *testing.T) {
	got := ""
	for i := range 40 {
		got += ownerAmong(t, []string{"a", "b", "c"}, fmt.Sprintf("192.0.2.%d:443", i))
	}
	if want := "bccaaaabaacaacbccacacbcbabaccabccccbbcbb"; got != want {
		t.Errorf("the owners are %s, want %s", got, want)
	}
}

// Each of three members is in one of five states. Unless two are overloaded, a member that can probe has the target.
func TestSomeAbleMemberOwnsEachTarget(t *testing.T) {
	unable := bucketSet{1}
	states := []claim{{Steady: true}, {}, {Steady: true, Unable: unable}, {Steady: true, Short: true}, {Steady: true, Short: true, Unable: unable}}
	for n := range 5 * 5 * 5 {
		claims := map[string]claim{"a": states[n%5], "b": states[n/5%5], "c": states[n/25]}
		for i := range 20 {
			able, owners, short := 0, 0, 0
			for name, own := range claims {
				share := Share{self: Hash(name), steady: own.Steady, short: own.Short}
				for other, its := range claims {
					its.Sums = (sums{0})
					if other != name {
						share.sharers = append(share.sharers, newSharer(other, &its, nil))
					}
				}
				if own.Short {
					short++
				}
				if own.Steady && own.Unable == nil {
					able++
					if share.Owns(fmt.Sprint(i)) {
						owners++
					}
				}
			}
			if able > 0 && short < 2 && owners != 1 {
				t.Fatalf("with %+v, %d able members own target %d", claims, owners, i)
			}
		}
	}
}
