package redfish_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
	"github.com/axle/axle/cmd/axle/internal/probers"
	"github.com/axle/axle/internal/testserver"
)

func newRig(t testing.TB) *probetest.Rig { return probetest.New(t, probers.Table) }

func moduleFor(t testing.TB, module string) *probe.Module {
	return probetest.Module(t, probers.Table, module)
}

const bmcModule = `{prober: redfish, redfish: {username: monitor, password: hunter2}}`

type bmc struct {
	*fakebmc.BMC
	url string
}

// startBMC lets each of meddlers see a request first, and answer it by returning true.
func startBMC(t *testing.T, o fakebmc.Options, meddlers ...func(http.ResponseWriter, *http.Request) bool) bmc {
	o.Username, o.Password = "monitor", "hunter2"
	b := fakebmc.New(o)
	return bmc{b, probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		for _, meddle := range meddlers {
			if meddle(w, r) {
				return
			}
		}
		b.ServeHTTP(w, r)
	})}
}

func (b bmc) request(t *testing.T, module string) probe.Request {
	return probe.Request{Module: moduleFor(t, module), Target: b.url, Timeout: probetest.Patient}
}

func (b bmc) wantCounts(t *testing.T, sessions, logIns, refused int) {
	t.Helper()
	if s := b.Stats(); s.Sessions != sessions || s.LogIns != logIns || s.Refused != refused {
		t.Errorf("got %+v, want %d sessions, %d log-ins and %d refused", s, sessions, logIns, refused)
	}
}

func (b bmc) awaitLogOuts(t *testing.T, n int) {
	t.Helper()
	probetest.Eventually(t, "the poller logs out", func() bool { return b.Stats().LogOuts == n })
}

func TestRedfishReadingsOverTLS(t *testing.T) {
	cert := testserver.NewCert(t, testserver.CertOptions{})
	server := httptest.NewUnstartedServer(fakebmc.New(fakebmc.Options{Username: "a", Password: "b", Resources: fakebmc.Rack(time.Unix(0, 0))}))
	server.TLS = cert.ServerTLS()
	server.StartTLS()
	t.Cleanup(server.Close)
	module := fmt.Sprintf(`{prober: redfish, redfish: {username: a, password: b, tls_config: {ca_file: %q}}}`, cert.CAFile)
	result := newRig(t).Probe(module, server.Listener.Addr().String())

	want := map[string]float64{}
	for _, part := range []string{"Fan System fan", "Fan System fan (1)", "Fan Supply fan", "PowerSupply PSU1"} {
		kind, name, _ := strings.Cut(part, " ")
		want["sensor_component_healthy{component="+name+",device=1U,kind="+kind+"}"] = 1
	}
	for reading, value := range map[string]float64{
		"temperature_celsius CPU1": 54, "temperature_celsius Inlet": 22, "fan_rpm System fan": 4200, "fan_rpm System fan (1)": 4100,
		"fan_ratio Supply fan": 0.4, "power_watts System": 310, "power_watts PSU1": 290, "voltage_volts PSU1": 230,
		"voltage_volts 12V rail": 12.1, "current_amperes PSU1 input": 1.35,
	} {
		metric, name, _ := strings.Cut(reading, " ")
		want["sensor_"+metric+"{device=1U,sensor="+name+"}"] = value
		if name != "System" {
			want["sensor_healthy{device=1U,sensor="+name+"}"] = 1
		}
	}
	probetest.WantReadings(t, result, want)
	probetest.WantSeries(t, result, map[string]float64{"probe_tls_version_info{version=TLS 1.3}": 1, "probe_resources_failed": 1})
	if lines := probetest.Text(result.Transcript.Lines()); !strings.Contains(lines, "Sensors/Gone: status 404") {
		t.Errorf("the dead link is not noted:\n%s", lines)
	}
}

// The files are DMTF's mock-up public-rackmount1, which is kept outside the repository.
func TestRedfishReadingsOfTheDMTFMockUp(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(os.Getenv("AXLE_SAMPLES"), "redfish", "*.json"))
	if len(paths) == 0 {
		t.Skip("no Redfish mock-up: set AXLE_SAMPLES to a folder that holds redfish/*.json")
	}
	resources := fakebmc.Rack(time.Time{}) // for the chassis, which the files lack
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		resources[strings.TrimSuffix(gjson.GetBytes(text, `\@odata\.id`).Str, "/")] = string(text)
	}
	want := map[string]float64{"sensor_healthy{device=1U,sensor=Power Supply Bay}": 0}
	for reading, value := range map[string]float64{
		"temperature_celsius CPU1 Temp": 41, "temperature_celsius Chassis Intake Temp": 25, "temperature_celsius CPU #1 Temperature": 37,
		"fan_rpm BaseBoard System Fan": 2100, "fan_rpm BaseBoard System Fan Backup": 2050,
		"power_watts System Input Power": 344, "power_watts Power Supply Bay": 325,
		"voltage_volts VRM1 Voltage": 12, "voltage_volts VRM2 Voltage": 5, "voltage_volts Power Supply Bay": 120,
	} {
		metric, name, _ := strings.Cut(reading, " ")
		want["sensor_"+metric+"{device=1U,sensor="+name+"}"] = value
		if name != "Power Supply Bay" {
			want["sensor_healthy{device=1U,sensor="+name+"}"] = 1
		}
	}
	b := startBMC(t, fakebmc.Options{Resources: resources})
	result := newRig(t).Probe(bmcModule, b.url)
	probetest.WantSeries(t, result, want)
	for series := range probetest.Readings(t, result) {
		if _, ok := want[series]; !ok && !strings.Contains(series, "_critical_") && !strings.Contains(series, "_component_") {
			t.Errorf("%s is not expected", series)
		}
	}
}

func TestOneSessionServesEveryProbeOfABMCAndEndsWithTheProber(t *testing.T) {
	for _, inBody := range []bool{false, true} {
		b, r := startBMC(t, fakebmc.Options{AddressInBody: inBody, Delay: time.Millisecond}), newRig(t)
		other := newRig(t)
		other.Env = r.Process.NewEnv(other.Loop)
		var results []<-chan probe.Result
		for _, on := range []*probetest.Rig{r, other, r, other, r, other} {
			result, _ := on.Begin(b.request(t, bmcModule))
			results = append(results, result)
		}
		for _, result := range results {
			probetest.WantReason(t, <-result, probe.None, 0)
		}
		probetest.WantReason(t, r.Do(b.request(t, bmcModule)), probe.None, 0)
		b.wantCounts(t, 1, 1, 0)
		if b.Stats().MostAtOnce > 2 {
			t.Errorf("%d requests at once", b.Stats().MostAtOnce)
		}
		if err := r.Process.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		b.wantCounts(t, 0, 1, 0)
	}
}

func TestSessionOutlivesAReloadUnlessItsModuleOrTargetGoes(t *testing.T) {
	b, r := startBMC(t, fakebmc.Options{}), newRig(t)
	q := b.request(t, bmcModule)
	target := r.NewTarget(q)
	probetest.WantReason(t, r.Again(target), probe.None, 0)
	r.Process.Reloaded([]*probe.Module{moduleFor(t, bmcModule)})
	probetest.WantReason(t, r.Again(target), probe.None, 0)
	b.wantCounts(t, 1, 1, 0)
	r.On(target.Close)
	b.awaitLogOuts(t, 1)

	probetest.WantReason(t, r.Do(q), probe.None, 0)
	r.Process.Reloaded(nil)
	b.awaitLogOuts(t, 2)
}

func TestExpiredSessionIsReplacedWithinThePoll(t *testing.T) {
	b, r := startBMC(t, fakebmc.Options{}), newRig(t)
	for i := range 3 {
		b.Restart()
		probetest.WantReason(t, r.Do(b.request(t, bmcModule)), probe.None, 0)
		b.wantCounts(t, 1, i+1, 0)
	}
}

func TestBadPasswordIsNotTriedAgainUntilItChanges(t *testing.T) {
	b, r := startBMC(t, fakebmc.Options{}), newRig(t)
	path := probetest.TempFile(t, "password", "wrong\n")
	q := b.request(t, fmt.Sprintf(`{prober: redfish, redfish: {username: monitor, password_file: %q}}`, path))
	for range 3 {
		probetest.WantReason(t, r.Do(q), probe.Auth, 2)
	}
	b.wantCounts(t, 0, 0, 1)
	probetest.WriteFile(t, path, "hunter2\n")
	probetest.WantReason(t, r.Do(q), probe.None, 0)
}

func TestRefusedTokensDoNotFillTheBMC(t *testing.T) {
	b := startBMC(t, fakebmc.Options{}, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			r.Header.Del("X-Auth-Token")
		}
		return false
	})
	r := newRig(t)
	for range 3 {
		result := r.Do(b.request(t, bmcModule))
		probetest.WantReason(t, result, probe.Auth, result.Step)
	}
	b.wantCounts(t, 0, 2, 0)
}

func TestLogInThatOutlastsItsProbeIsNotLost(t *testing.T) {
	arrived, proceed := make(chan struct{}), make(chan struct{})
	b := startBMC(t, fakebmc.Options{}, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			close(arrived)
			<-proceed
		}
		return false
	})
	r := newRig(t)
	first, cancel := r.Begin(b.request(t, bmcModule))
	<-arrived
	cancel()
	probetest.WantReason(t, <-first, probe.Canceled, 0)
	close(proceed)
	probetest.WantReason(t, r.Do(b.request(t, bmcModule)), probe.None, 0)
	b.wantCounts(t, 1, 1, 0)
}

func TestFullBMCFailsTheLogIn(t *testing.T) {
	b := startBMC(t, fakebmc.Options{MaxSessions: 1})
	probetest.WantReason(t, newRig(t).Probe(bmcModule, b.url), probe.None, 0)
	probetest.WantReason(t, newRig(t).Probe(bmcModule, b.url), probe.Status, 2)
}

func TestLinksAndRedirectsStayOnTheBMC(t *testing.T) {
	var strays atomic.Int32
	elsewhere := probetest.Web(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	resources := fakebmc.Rack(time.Time{})
	const chassis = "/redfish/v1/Chassis/1U"
	resources[chassis] = strings.Replace(resources[chassis], chassis+"/Power", elsewhere, 1)
	resources[chassis+"/Sensors?$skip=2"] = `{"Members": [], "Members@odata.nextLink": "` + chassis + `/Sensors?$skip=2"}`
	b := startBMC(t, fakebmc.Options{Resources: resources}, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/Thermal") {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		}
		return strings.HasSuffix(r.URL.Path, "/Thermal")
	})
	result := newRig(t).Probe(bmcModule, b.url)
	probetest.WantReason(t, result, probe.None, 0)
	if strays.Load() > 0 || len(result.Readings()) != 2 {
		t.Errorf("%d requests went elsewhere; readings: %v", strays.Load(), probetest.Readings(t, result))
	}
}

func TestFailedWalkNamesItsStageAndHasNoReadings(t *testing.T) {
	r := newRig(t)
	failing := func(parts ...string) string {
		return startBMC(t, fakebmc.Options{}, func(w http.ResponseWriter, r *http.Request) bool {
			fails := slices.ContainsFunc(parts, func(part string) bool { return strings.HasSuffix(r.URL.Path, part) })
			if fails {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return fails
		}).url
	}
	probetest.WantReason(t, r.Probe(bmcModule, "http://"+testserver.ClosedAddr(t)), probe.Refused, 1)
	probetest.WantReason(t, r.Probe(bmcModule, probetest.Answering(t, "<html>")), probe.Parse, 1)
	probetest.WantReason(t, r.Probe(bmcModule, probetest.Answering(t, "{}")), probe.Parse, 1)
	probetest.WantReason(t, r.Probe(`{prober: redfish}`, failing()), probe.Auth, 3)
	probetest.WantReason(t, r.Probe(bmcModule, failing("/1U")), probe.Status, 3)
	probetest.WantReason(t, r.Probe(bmcModule, failing("/Thermal", "/Power", "/Sensors")), probe.Status, 4)
	probetest.WantReason(t, r.Probe(bmcModule, failing("/Thermal")), probe.None, 0)

	hangsUp := startBMC(t, fakebmc.Options{}, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/PSU1Current") {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	result := r.Probe(bmcModule, hangsUp.url)
	probetest.WantReason(t, result, probe.Closed, 4)
	if len(result.Readings()) > 0 {
		t.Errorf("a failed poll has readings: %v", probetest.Readings(t, result))
	}
	if err := r.Process.Close(t.Context()); err != nil { // while the BMCs are still there
		t.Error(err)
	}
}

func TestEverySpellingOfABMCSharesItsSessionAndBackOff(t *testing.T) {
	b, r := startBMC(t, fakebmc.Options{}), newRig(t)
	for module, want := range map[string]probe.Reason{bmcModule: probe.None, strings.Replace(bmcModule, "hunter2", "wrong", 1): probe.Auth} {
		for _, rest := range []string{"", "/redfish/v1", "/redfish/v1/#a", "/redfish/%761/", "?", "/#b"} {
			result := r.Probe(module, b.url+rest)
			probetest.WantReason(t, result, want, result.Step)
		}
		result := r.Probe(module, strings.Replace(b.url, "//127.0.0.1:", "//somebody@127.0.0.1:0", 1))
		probetest.WantReason(t, result, want, result.Step)
	}
	b.wantCounts(t, 1, 1, 1)
}

func TestWrongPathOnABMCCostsOnlyItsOwnProbe(t *testing.T) {
	b, r := startBMC(t, fakebmc.Options{}), newRig(t)
	r.Probe(bmcModule, b.url+"/redfish/v1/Chassis")
	r.Probe(bmcModule, b.url+"/typo")
	probetest.WantReason(t, r.Probe(bmcModule, b.url), probe.None, 0)
}

func TestExitLogsOutOfABMCThatIsSlowWithItsSensors(t *testing.T) {
	asked := make(chan struct{}, 8)
	b := startBMC(t, fakebmc.Options{}, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/Thermal") {
			asked <- struct{}{}
			<-r.Context().Done()
		}
		return false
	})
	r := newRig(t)
	q := b.request(t, bmcModule)
	q.Timeout = time.Hour
	for range 2 { // as many requests as a BMC gets at a time
		r.Begin(q)
		<-asked
	}
	ctx, cancel := context.WithTimeout(t.Context(), probetest.Patient/6)
	defer cancel()
	if err := r.Process.Close(ctx); err != nil {
		t.Error(err)
	}
	b.wantCounts(t, 0, 1, 0)
}

func TestRefusedBasicAuthIsNotTriedAgainUntilItChanges(t *testing.T) {
	var refused atomic.Int32
	open := fakebmc.New(fakebmc.Options{})
	target := probetest.Web(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" {
			open.ServeHTTP(w, r)
			return
		}
		refused.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	})
	r, path := newRig(t), probetest.TempFile(t, "password", "wrong\n")
	module := fmt.Sprintf(`{prober: redfish, redfish: {basic_auth: {username: a, password_file: %q}}}`, path)
	for range 3 {
		probetest.WantReason(t, r.Probe(module, target), probe.Auth, 1)
	}
	if refused.Load() != 1 {
		t.Errorf("the password was tried %d times", refused.Load())
	}
	probetest.WriteFile(t, path, "hunter2\n")
	probetest.WantReason(t, r.Probe(module, target), probe.None, 0)
}
