package sensor

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// ParseNumber reads a finite decimal number, or returns NaN.
func ParseNumber(text string) float64 {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsInf(v, 0) || strings.ContainsAny(text, "xX_") {
		return math.NaN()
	}
	return v
}

// Number reads a JSON number, or one in a string, or returns NaN.
func Number(field gjson.Result) float64 {
	if field.Type == gjson.Number {
		return ParseNumber(field.Raw)
	}
	return ParseNumber(field.Str)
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
		v = ParseNumber(text)
		ok = !math.IsNaN(v)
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
