package config

import (
	"runtime"
	"strings"
	"testing"
)

func TestPatternUnderManyAliasesIsCompiledOnce(t *testing.T) {
	pattern := "&p '" + strings.Repeat("[a-z]{1000}", 50) + "'"
	for _, module := range []string{
		"{prober: http, http: {fail_if_body_matches_regexp: [" + pattern + strings.Repeat(", *p", 10_000) + "]}}",
		"{prober: tcp, tcp: {query_response: [&s {expect_prompt: " + pattern + "}" + strings.Repeat(", *s", 9_999) + "]}}",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		parse(t, "modules: {m: "+module+"}")
		// Compiling it takes about 10 MiB.
		runtime.ReadMemStats(&after)
		if after.TotalAlloc-before.TotalAlloc > 200<<20 {
			t.Errorf("loading allocated %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
}
