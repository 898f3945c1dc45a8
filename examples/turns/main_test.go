package main

import (
	"strings"
	"testing"

	"github.com/axle/axle/internal/leaktest"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func TestCoroutinesTakeTurnsUntilBothHaveEnded(t *testing.T) {
	const want = `coroutine 0: 1
coroutine 1: 101
coroutine 0: 2
coroutine 1: 102
coroutine 0: 3
coroutine 1: 103
coroutine 1: 104
coroutine 1: 105
`
	var out strings.Builder
	if err := run(&out); err != nil || out.String() != want {
		t.Errorf("error %v, output:\n%swant:\n%s", err, &out, want)
	}
}
