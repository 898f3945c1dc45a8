package setting

import (
	"iter"
	"slices"
	"strconv"
)

// Names gives each address of a list a name of its own that shows no secret. Addresses that differ only in their
// secrets are numbered in their sorted order, so every process with the same list agrees. A digest of the
// secret would need no list, but would let a reader of the metrics test guesses.
type Names struct {
	numbered map[string]string // by address
}

// NamesOf returns the names for a list, which may repeat an address.
func NamesOf(addresses iter.Seq[string]) Names {
	first, alike := map[string]string{}, map[string][]string{}
	for address := range addresses {
		shown := DisplayAddress(address)
		if shown == address {
			continue
		}
		if other, taken := first[shown]; !taken {
			first[shown] = address
		} else if other != address {
			alike[shown] = append(alike[shown], address)
		}
	}
	n := Names{map[string]string{}}
	for shown, others := range alike {
		sorted := slices.Compact(slices.Sorted(slices.Values(append(others, first[shown]))))
		for i, address := range sorted[1:] {
			n.numbered[address] = shown + "#" + strconv.Itoa(i+2)
		}
	}
	return n
}

// Of returns the name of an address: DisplayAddress, followed by "#2", "#3" and so on where that is needed.
func (n Names) Of(address string) string {
	if name, ok := n.numbered[address]; ok {
		return name
	}
	return DisplayAddress(address)
}
