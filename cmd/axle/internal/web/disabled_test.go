package web

import (
	"net/http"
	"strings"
	"testing"
)

func TestRequestsForADisabledModuleAreCounted(t *testing.T) {
	r := newRig(t, "modules: {a: {prober: dns}, b: {prober: grpc, grpc: {servce: x}}, sound: {prober: tcp}}")
	const counter = "\naxle_disabled_module_requests_total"
	has(t, r.get("/metrics", http.StatusOK), counter+`{module="a"} 0`)
	for _, module := range []string{"a", "b", "a"} {
		has(t, r.get("/probe?target=127.0.0.1&module="+module, http.StatusBadRequest), "has a mistake on line 1")
	}
	metrics := r.get("/metrics", http.StatusOK)
	has(t, metrics, counter+`{module="a"} 2`, counter+`{module="b"} 1`)
	if n := strings.Count(metrics, counter); n != 2 {
		t.Errorf("%d modules count as disabled", n)
	}
}
