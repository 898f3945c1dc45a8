package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/axle/axle"
	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func TestHungSensorIsEvictedWhileTheOthersKeepTime(t *testing.T) {
	const want = `voltage evicted at 900ms: reading 3 had no answer
temperature: 21 runs, 0 missed, accuracy 100.0%
fan: 9 runs, 0 missed, accuracy 100.0%
evictions: 1; the latest start was 0s late
`
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		if err := poll(&out, axle.Portable); err != nil {
			t.Fatal(err)
		}
		if out.String() != want {
			t.Errorf("got:\n%s\nwant:\n%s", &out, want)
		}
	})
}
