package list

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type element struct{ links Links[element] }

func linksOf(e *element) *Links[element] { return &e.links }

func TestListMatchesASlice(t *testing.T) {
	var l List[element]
	var want []*element
	pool, r := make([]element, 5), rand.New(rand.NewPCG(1, 2))
	for step := range 2000 {
		e := &pool[r.IntN(len(pool))]
		if i := slices.Index(want, e); i >= 0 {
			l.Remove(e, linksOf)
			want = slices.Delete(want, i, i+1)
		} else {
			l.Push(e, linksOf)
			want = append(want, e)
		}
		var got []*element
		for e := l.First; e != nil; e = e.links.Next {
			got = append(got, e)
		}
		if !slices.Equal(got, want) || len(want) > 0 && l.First.links.Prev != want[len(want)-1] {
			t.Fatalf("step %d: got %v, want %v", step, got, want)
		}
	}
}
