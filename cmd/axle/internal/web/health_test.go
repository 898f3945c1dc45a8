package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/engine"
	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/health"
)

// runAgain runs the only target, and waits for the result.
func (r *rig) runAgain() {
	r.t.Helper()
	entry := &r.engine.Table().Checks[0].Entries[0]
	if err := r.engine.RunNow(r.t.Context(), entry.Plan.Check, entry.ID()); err != nil {
		r.t.Fatal(err)
	}
	for deadline := time.Now().Add(patience); entry.Running(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("the run does not end")
		}
	}
}

func TestTargetWhoseSecretIsGoneGoesBlind(t *testing.T) {
	address, secret, ledger := saying(t, "+OK"), writeFile(t, "secret", "hunter2"), health.NewLedger(time.Now())
	r := newRig(t, fmt.Sprintf(`modules: {login: {prober: tcp, timeout: 10s, tcp: {query_response: [{send_secret_file: '%s'}]}}}
checks: [{module: login, every: 15s, targets: ['%s']}]`, secret, address), func(_ *Options, o *engine.Options) { o.Ledger = ledger }).polled()
	if err := os.Remove(secret); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(patience); r.listed("").Targets[0].Skipped == "" && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		r.runAgain()
	}
	for i := range 60 {
		ledger.Sweep(time.Now().Add(time.Duration(i) * time.Second))
	}
	metrics := r.get("/metrics", http.StatusOK)
	has(t, metrics, `axle_check_blind{check="login",target="`+address+`",reason="secret"} 1`)
	lacks(t, metrics, "axle_check_up", "probe_success")
	has(t, r.get("/?q=blind", http.StatusOK), "<title>1 blind", "a secret or a certificate cannot be read")
	has(t, r.get("/api/v1/targets?show=blind", http.StatusOK), `"health":"unknown"`, `"blind":"secret","blind_since":`, `"kind":"blind"`)
}

func TestDeadFanStandsWhileItCannotBeRead(t *testing.T) {
	for suffix, answer := range map[string]string{"/Thermal": `{"error": {"code": "Base.1.8.InternalError"}}`, "/Chassis": `{"Members": []}`} {
		var broken atomic.Bool
		bmc := fakebmc.New(fakebmc.Options{Model: func(now time.Time) map[string]string {
			return fakebmc.WholeRack(now, true)
		}})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if broken.Load() && strings.HasSuffix(r.URL.Path, suffix) {
				_, _ = io.WriteString(w, answer)
				return
			}
			bmc.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		r := newRig(t, fmt.Sprintf("modules: {bmc: {prober: redfish}}\nchecks: [{module: bmc, targets: ['%s'], fail_if: [{sensor_fault: true}]}]", server.URL)).polled()
		key := url.Values{"check": {"bmc"}, "target": {server.URL}}.Encode()
		forget := "/-/forget?" + key + "&device=1U&part=Supply+fan"
		if code := r.do(http.MethodPost, forget).Code; code != http.StatusNotFound {
			t.Errorf("forgetting a fault that has just been read gave %d", code)
		}

		broken.Store(true)
		r.runAgain()
		target := r.listed("").Targets[0]
		if target.Health != "down" || len(target.Faults) != 1 || target.Faults[0].Read || target.LastRun.Reason == "condition" && target.LastRun.ResourcesFailed == 0 {
			t.Errorf("with %s at %s: %+v, after %+v", answer, suffix, target, target.LastRun)
		}
		fault := `sensor_healthy{check="bmc",target="` + server.URL + `",device="1U",sensor="Supply fan"} 0`
		has(t, r.get("/metrics", http.StatusOK), fault)
		has(t, r.get("/target?"+key, http.StatusOK), "did not read it", ">Forget<")

		if r.do(http.MethodPost, forget, "Sec-Fetch-Site", "cross-site").Code != http.StatusForbidden || r.do(http.MethodPost, forget).Code != http.StatusSeeOther {
			t.Error("Forget does not take a post from this site alone")
		}
		lacks(t, r.get("/metrics", http.StatusOK), fault)
	}
}

func TestNoOutageIsTooShortToShowInTheAvailability(t *testing.T) {
	for ratio, want := range map[float64]string{1: "100%", 0.99999999: "99.999%", 0.75: "75%", 0: "0%"} {
		if got := availabilityText(ratio); got != want {
			t.Errorf("%v is written %s, want %s", ratio, got, want)
		}
	}
}
