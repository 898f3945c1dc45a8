package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEachMistakeIsTracedToItsLineAsTheManualShows(t *testing.T) {
	t.Setenv("AXLE_BACKEND", "portable") // for the virtual clock
	var out strings.Builder
	synctest.Test(t, func(t *testing.T) {
		for _, name := range []string{"stall", "goroutine", "deadlock", "leak"} {
			if err := run(name, &out); err != nil {
				t.Fatal(err)
			}
		}
	})
	manual, marked := read(t, "../../docs/library/debugging.md"), 0
	for i, line := range strings.Split(read(t, "main.go"), "\n") {
		if !strings.Contains(line, "// mistake:") {
			continue
		}
		marked++
		place := regexp.MustCompile(fmt.Sprintf(`main\.go:%d\b`, i+1))
		if !place.MatchString(out.String()) || !place.MatchString(manual) {
			t.Errorf("line %d is missing from the manual, or from:\n%s", i+1, &out)
		}
	}
	if marked != 5 {
		t.Errorf("%d lines are marked", marked)
	}
}
