package main

import (
	"math"
	"strconv"
)

// A unit writes a cost for people to read.
type unit func(cost float64) string

// asDuration writes nanoseconds.
func asDuration(ns float64) string {
	return scaled(ns, 1000, " ns", " µs", " ms", " s")
}

// asBytes writes a size.
func asBytes(n float64) string {
	return scaled(n, 1024, " B", " KiB", " MiB", " GiB")
}

// asNumber writes a plain figure followed by suffix.
func asNumber(suffix string) unit {
	return func(v float64) string { return figure(v) + suffix }
}

func scaled(v, step float64, suffixes ...string) string {
	for math.Abs(v) >= step && len(suffixes) > 1 {
		v, suffixes = v/step, suffixes[1:]
	}
	return figure(v) + suffixes[0]
}

// figure writes v to about three digits.
func figure(v float64) string {
	switch size := math.Abs(v); {
	case size >= 99.95:
		return grouped(int(math.Round(v)))
	case size >= 9.995:
		return strconv.FormatFloat(v, 'f', 1, 64)
	default:
		return strconv.FormatFloat(v, 'f', 2, 64)
	}
}

// grouped writes n with commas between its thousands.
func grouped(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
