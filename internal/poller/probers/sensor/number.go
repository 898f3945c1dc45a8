package sensor

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// parseNumber reads a finite decimal number.
func parseNumber(text string) (float64, bool) {
	text = strings.TrimSpace(text)
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil && !math.IsNaN(v) && !math.IsInf(v, 0) && !strings.ContainsAny(text, "xX_")
}

// number reads a JSON number, or one in a string.
func number(field gjson.Result) (float64, bool) {
	if field.Type == gjson.Number {
		return parseNumber(field.Raw)
	}
	return parseNumber(field.Str)
}

// convert applies a gauge's map and scale to a word or a number.
func convert(g *Gauge, text string) (float64, bool) {
	text = strings.TrimSpace(text)
	v, ok := lookUp(g.Map, text)
	switch {
	case ok:
	case text == "true":
		v, ok = 1, true
	case text == "false":
		v, ok = 0, true
	default:
		v, ok = parseNumber(text)
	}
	// Dividing by 1000 is exact where multiplying by 0.001 leaves stray digits.
	if divisor := 1 / g.Scale; divisor == math.Trunc(divisor) {
		return v / divisor, ok
	}
	return v * g.Scale, ok
}

func lookUp(words map[string]float64, text string) (float64, bool) {
	if v, ok := words[text]; ok || len(words) == 0 {
		return v, ok
	}
	for _, word := range slices.Sorted(maps.Keys(words)) {
		if strings.EqualFold(word, text) {
			return words[word], true
		}
	}
	return 0, false
}
