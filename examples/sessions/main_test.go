package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func TestOnlyIdleSessionsTimeOut(t *testing.T) {
	const want = `0.0s: 100000 logged in, 0 timed out so far
0.0s: 25000 logged out, 0 timed out so far
0.4s: 50000 made a request, 0 timed out so far
0.8s: 50000 made a request, 0 timed out so far
1.2s: 50000 made a request, 25000 timed out so far
2.2s: 0 remain, 75000 timed out so far
`
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		if err := run(&out); err != nil || out.String() != want {
			t.Errorf("error %v, output:\n%swant:\n%s", err, &out, want)
		}
	})
}
