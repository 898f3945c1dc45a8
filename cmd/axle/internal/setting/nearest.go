package setting

import (
	"fmt"
	"strings"
)

// Suggest returns the end of a message about a name that is not among valid.
func Suggest(name string, valid []string) string {
	const longest, fewest = 64, 8
	name = strings.ToLower(name[:min(len(name), longest)])
	best, bestDistance := "", longest
	for _, v := range valid {
		d := editDistance(name, strings.ToLower(v[:min(len(v), longest)]))
		if min(len(name), len(v)) > 3 && (strings.Contains(v, name) || strings.Contains(name, v)) {
			d = min(d, 2)
		}
		if d < bestDistance {
			best, bestDistance = v, d
		}
	}
	switch {
	case best == "":
		return ""
	case bestDistance <= max(2, len(name)/3):
		return fmt.Sprintf("; did you mean %q?", best)
	case len(valid) <= fewest:
		return "; the choices are " + strings.Join(valid, ", ")
	}
	return fmt.Sprintf("; the nearest is %q", best)
}

// editDistance counts the insertions, deletions and replacements of bytes that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
