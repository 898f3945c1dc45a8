package cluster

import (
	"maps"
	"slices"
	"strings"
)

// sampleSize is how many of its down targets a member names.
const sampleSize = 100

// Counts describes a member's share, or a whole fleet.
type Counts struct {
	Targets int `json:"targets"`
	Down    int `json:"down"`
}

// A Census is a member's Counts, and what it takes to add them to others' without counting a target twice.
type Census struct {
	Counts
	Listed int `json:"listed,omitempty"` // targets of its checks, in any member's share

	// DownSample has the lowest hashes of the targets that are down, sorted.
	DownSample []uint32 `json:"down_sample,omitempty"`
}

// AddDown counts a target that is down.
func (c *Census) AddDown(check, id string) {
	c.Down++
	hash := uint32(mix(Hash(check) ^ Hash(id)>>1))
	if i, _ := slices.BinarySearch(c.DownSample, hash); i < sampleSize {
		c.DownSample = slices.Insert(c.DownSample, i, hash)
		c.DownSample = c.DownSample[:min(len(c.DownSample), sampleSize)]
	}
}

// totalOf counts each target once, although several members may be polling it.
func totalOf(members []record) (total Counts) {
	var present []record
	older := map[string]Counts{} // of releases that only give Counts, by their checks; each such group polls everything
	for _, m := range members {
		if m.Listed > 0 {
			present, total.Targets = append(present, m), max(total.Targets, m.Listed)
			continue
		}
		checks := strings.Join(m.Checks, " ")
		older[checks] = Counts{older[checks].Targets + m.Targets, older[checks].Down + m.Down}
	}
	total.Down = distinctDown(present)
	for group := range maps.Values(older) {
		total = Counts{max(total.Targets, group.Targets), max(total.Down, group.Down)}
	}
	return total
}

// distinctDown is exact if no target is counted twice, or if every sample is whole. Otherwise it is an estimate.
func distinctDown(members []record) int {
	sum, limit := 0, ^uint32(0) // every sample is whole up to the limit
	var hashes []uint32
	for _, m := range members {
		sum, hashes = sum+m.Down, append(hashes, m.DownSample...)
		if n := len(m.DownSample); n > 0 && n < m.Down {
			limit = min(limit, m.DownSample[n-1])
		}
	}
	hashes = slices.DeleteFunc(hashes, func(hash uint32) bool { return hash > limit })
	if len(hashes) == 0 {
		return sum
	}
	slices.Sort(hashes)
	all := int64(len(hashes))
	return int(int64(sum) * int64(len(slices.Compact(hashes))) / all)
}
