package redfish

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/axle/axle/cmd/axle/internal/fakebmc"
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probe/probetest"
)

const (
	sessionsPath = root + "/SessionService/Sessions"
	sensorsPath  = chassisPath + "/Sensors"
	managersPath = root + "/Managers"
)

var theManager = part("Manager", "BMC", "Manager")

func TestBusyBMCIsAskedAgainAfterItsTime(t *testing.T) {
	for _, c := range []struct {
		path    string
		handler http.HandlerFunc
		wait    time.Duration
	}{
		{sensorsPath, answer(503, "Retry-After", "3"), 3 * time.Second},
		{sensorsPath, answer(503), time.Second},
		{managersPath, answer(429, "Retry-After", "Thu, 01 Jan 1970 00:00:09 GMT", "Date", "Thu, 01 Jan 1970 00:00:05 GMT"), 4 * time.Second},
		{sessionsPath, answer(503, "Retry-After", "2"), 2 * time.Second},
		{root + "/", answer(429, "Retry-After", "2"), 2 * time.Second},
	} {
		inBubble(t, fakebmc.Options{}, func(r *rig) {
			r.once(c.path, c.handler)
			r.readings(0)
			if asked := r.asked(c.path); len(asked) != 2 || asked[1].at.Sub(asked[0].at) != c.wait {
				r.Errorf("%s: got %v, want two requests %v apart", c.path, asked, c.wait)
			}
		})
	}
}

func TestNothingElseIsAskedWhileARequestWaits(t *testing.T) {
	inBubble(t, fakebmc.Options{Delay: time.Millisecond}, func(r *rig) {
		r.once(root+"/Systems", answer(429, "Retry-After", "3"))
		r.readings(0)
		told := r.asked("/Systems")[0].at
		for _, q := range r.asked("") {
			if since := q.at.Sub(told); since > 0 && since < 3*time.Second {
				r.Errorf("%s was asked for after %v", q.path, since)
			}
		}
	})
}

func TestBusySensorsFailThePollAndAreLeftAloneUntilTheirTime(t *testing.T) {
	inBubble(t, fakebmc.Options{}, func(r *rig) {
		r.once(sensorsPath, answer(503, "Retry-After", "60"))
		for range 2 {
			r.wantFailure(probe.Status, 4, "Sensors: status 503")
			time.Sleep(30 * time.Second)
		}
		if n := len(r.asked("/Sensors")); n != 1 {
			r.Errorf("asked %d times", n)
		}
		r.readings(0)
	})
	for header, tries := range map[string]int{"": 2, "soon": 2, "0": maxTries} {
		inBubble(t, fakebmc.Options{}, func(r *rig) {
			r.on(sensorsPath, answer(503, "Retry-After", header))
			r.wantFailure(probe.Status, 4, "status 503")
			if len(r.asked("/Sensors")) != tries {
				r.Errorf("Retry-After %q: asked %d times, want %d", header, len(r.asked("/Sensors")), tries)
			}
		})
	}
}

func TestOtherResourceCostsOnlyItself(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"busy": answer(503, "Retry-After", "60"), "broken": answer(500), "forbidden": answer(403), "unauthorized": answer(401),
		"empty": answer(200), "hanging": hang, "elsewhere": answer(302, "Location", "https://other/"),
	} {
		inBubble(t, fakebmc.Options{}, func(r *rig) {
			want := r.readings(0)
			delete(want, theManager)
			r.on(managersPath, handler)
			for range 2 {
				wantEqual(r, r.readings(1), want)
			}
			r.wantLogIns(1, 0)
			if r.Failed() {
				r.Log(name)
			}
		})
	}
}

func TestSensorsComeFirstAndWhatTheDeadlineCutsOffIsCounted(t *testing.T) {
	inBubble(t, fakebmc.Options{Delay: 2 * time.Second}, func(r *rig) { // the root, the log-in, the chassis, the sensors, and little more
		result := r.poll()
		probetest.WantReason(r, result, probe.None, 0)
		if got := probetest.Series(r, result); len(only(got, "sensor_temperature_celsius")) != 3 || got["probe_resources_failed"] != 5 {
			r.Errorf("got %v", got)
		}
		if most := r.bmc.Stats().MostAtOnce; most != requestsAtOnce {
			r.Errorf("%d requests at once", most)
		}
	})
}

func TestModulesShareTheTwoRequestsOfABMC(t *testing.T) {
	inBubble(t, fakebmc.Options{Delay: 100 * time.Millisecond}, func(r *rig) {
		pool := r.session.pool
		other := pool.Hold("another module", r.session.settings, r.session.root)
		other.client.Store(r.session.client.Load())
		var polls sync.WaitGroup
		for _, s := range []*Session{r.session, other} {
			polls.Go(func() {
				if _, err := poll(r.Context(), s); err != nil {
					r.Error(err)
				}
			})
		}
		polls.Wait()
		if most := r.bmc.Stats().MostAtOnce; most != requestsAtOnce {
			r.Errorf("%d requests at once", most)
		}
		if err := pool.Close(r.Context()); err != nil || len(pool.bmcs) > 0 {
			r.Errorf("Close gave %v, and left %d BMCs", err, len(pool.bmcs))
		}
	})
}

// starved is a transport that has no descriptor left for one path.
type starved struct {
	http.RoundTripper
	path string
}

func (s starved) RoundTrip(q *http.Request) (*http.Response, error) {
	if q.URL.Path == s.path {
		return nil, syscall.EMFILE
	}
	return s.RoundTripper.RoundTrip(q)
}

func TestShortageIsNeitherAFailureNorAPartialPoll(t *testing.T) {
	for _, path := range []string{sensorsPath, managersPath} {
		inBubble(t, fakebmc.Options{}, func(r *rig) {
			r.session.client.Store(&http.Client{Transport: starved{direct{r.T, r}, path}})
			r.wantFailure(probe.Local, 0, "")
		})
	}
}

func TestSessionThatExpiresAmongTheOtherResourcesIsReplaced(t *testing.T) {
	inBubble(t, fakebmc.Options{}, func(r *rig) {
		r.once(managersPath, func(w http.ResponseWriter, q *http.Request) {
			r.bmc.Restart()
			r.bmc.ServeHTTP(w, q)
		})
		if r.readings(0)[theManager] != 1 {
			r.Error("the manager is missing")
		}
		r.wantLogIns(2, 0)
	})
}

func TestExpandSavesRequestsAndChangesNothing(t *testing.T) {
	var want map[string]float64
	var reads [2]int
	for i, refuse := range []bool{true, false} {
		inBubble(t, fakebmc.Options{RefuseExpand: refuse, Resources: fakebmc.Failing(time.Unix(0, 0))}, func(r *rig) {
			if first := r.readings(0); want == nil {
				want = first
			}
			time.Sleep(rereadEvery) // so that every part is due
			before := r.bmc.Stats().Reads
			wantEqual(r, r.readings(0), want)
			reads[i] = r.bmc.Stats().Reads - before
		})
	}
	if all := len(fakebmc.Failing(time.Time{})); reads[0] != all || reads[1] != 17 {
		t.Errorf("%d reads without $expand and %d with it, want %d and 17", reads[0], reads[1], all)
	}
}

func TestBrokenExpandIsRestedForAnHour(t *testing.T) {
	saying := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) }
	}
	for _, broken := range []http.HandlerFunc{
		answer(500), answer(501), saying("<html>"), saying(`{"error": {}}`),
		saying(`{"Members": [], "Members@odata.count": 3}`), saying(`{"Members": [{"Reading": 1}]}`),
	} {
		inBubble(t, fakebmc.Options{}, func(r *rig) {
			want, tries := r.readings(0), 0
			r.onExpand(sensorsPath, func(w http.ResponseWriter, q *http.Request) { tries++; broken(w, q) })
			for range 3 {
				wantEqual(r, r.readings(0), want)
				time.Sleep(expandRest * 2 / 3)
			}
			if tries != 2 {
				r.Errorf("$expand was tried %d times", tries)
			}
		})
	}
}

func (r *rig) onExpand(path string, expanded http.HandlerFunc) {
	r.on(path, func(w http.ResponseWriter, q *http.Request) {
		if q.URL.RawQuery == "" {
			r.bmc.ServeHTTP(w, q)
		} else {
			expanded(w, q)
		}
	})
}

func TestExpandThatHangsCostsOnePollAndIsBackIfThePlainWayIsTooSlow(t *testing.T) {
	inBubble(t, fakebmc.Options{}, func(r *rig) {
		r.onExpand(sensorsPath, hang)
		r.wantFailure(probe.Timeout, 4, "timed out")
		time.Sleep(time.Second)
		r.readings(0)

		r.on(sensorsPath, nil)
		r.on(sensorsPath+"/CPU1", hang)
		r.wantFailure(probe.Timeout, 4, "timed out")
		r.readings(0)
	})
}

func TestRedirectChangesNoRequestsMeaning(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		inBubble(t, fakebmc.Options{}, func(r *rig) {
			for _, path := range []string{sessionsPath, sessionsPath + "/1", sensorsPath} {
				r.on(path, answer(status, "Location", path+"/"))
			}
			r.readings(0)
			r.session.end()
			if r.bmc.Stats().LogIns != 1 || r.bmc.Stats().LogOuts != 1 {
				r.Errorf("status %d: %+v", status, r.bmc.Stats())
			}
		})
	}
}

func TestLogInThatPointsToItsSessionIsNotRepeated(t *testing.T) {
	inBubble(t, fakebmc.Options{}, func(r *rig) {
		r.on(sessionsPath, func(w http.ResponseWriter, q *http.Request) {
			opened := httptest.NewRecorder()
			r.bmc.ServeHTTP(opened, q)
			answer(303, "Location", opened.Header().Get("Location"), "X-Auth-Token", opened.Header().Get("X-Auth-Token"))(w, q)
		})
		r.readings(0)
		r.wantLogIns(1, 0)
	})
}

func TestLogInIsNotRedirectedOffTheBMCOrInCircles(t *testing.T) {
	for _, to := range []string{"https://other" + sessionsPath, "http://bmc" + sessionsPath, "https://bmc:8443" + sessionsPath, sessionsPath} {
		inBubble(t, fakebmc.Options{}, func(r *rig) {
			r.on(sessionsPath, answer(307, "Location", to))
			r.wantFailure(probe.Status, 2, "status 307")
			if to != sessionsPath && len(r.asked("/Sessions")) != 1 {
				r.Errorf("%s was followed", to)
			}
		})
	}
}

// usePasswordFile returns a function that changes the module's password.
func (r *rig) usePasswordFile(password string) func(string) {
	path := probetest.TempFile(r, "password", password)
	r.session.settings.Password, r.session.settings.PasswordFile = "", path
	return func(password string) { probetest.WriteFile(r, path, password) }
}

func TestBMCWithoutSessionsGetsBasicAuthentication(t *testing.T) {
	for _, status := range []int{404, 405, 501} {
		inBubble(t, fakebmc.Options{LogInStatus: status}, func(r *rig) {
			setPassword := r.usePasswordFile("wrong")
			r.wantFailure(probe.Auth, 3, "status 401")
			r.wantFailure(probe.Auth, 2, "the next try is at")
			setPassword("b")
			r.readings(0)
			r.bmc.SetPassword("c")
			setPassword("c")
			r.readings(0)
			r.readings(0)
			r.wantLogIns(0, 2)
			if len(r.asked("/Sessions")) != 3 {
				r.Errorf("log-in was tried %d times for three passwords", len(r.asked("/Sessions")))
			}
		})
	}
}

func TestExpiredPasswordIsNamedAndANewOneIsTriedAtOnce(t *testing.T) {
	inBubble(t, fakebmc.Options{PasswordExpired: true}, func(r *rig) {
		setPassword := r.usePasswordFile("b")
		r.wantFailure(probe.Auth, 3, "PasswordChangeRequired")
		r.wantFailure(probe.Auth, 2, "PasswordChangeRequired")
		r.wantLogIns(1, 0)
		if r.bmc.Stats().Sessions != 0 {
			r.Error("the useless session was kept")
		}
		r.bmc.SetPassword("c")
		setPassword("c")
		r.readings(0)
		r.wantLogIns(2, 0)
	})
	inBubble(t, fakebmc.Options{PasswordExpired: true}, func(r *rig) { // only the log-in says why, and the password stays
		r.once(root+"/Chassis", answer(403))
		r.wantFailure(probe.Auth, 3, "PasswordChangeRequired")
		r.bmc.SetPassword("b")
		time.Sleep(firstBackOff)
		r.readings(0)
	})
}

func TestForbiddenReadCostsNoLogInUntilThePasswordChanges(t *testing.T) {
	inBubble(t, fakebmc.Options{}, func(r *rig) {
		setPassword := r.usePasswordFile("b")
		r.on(root+"/Chassis", answer(403))
		for _, password := range []string{"b", "b", "c", "c"} {
			r.bmc.SetPassword(password)
			setPassword(password)
			r.wantFailure(probe.Auth, 3, "status 403")
		}
		r.wantLogIns(2, 0)
	})
}

func TestRootThatWantsASessionStillLeadsToTheManager(t *testing.T) {
	inBubble(t, fakebmc.Options{}, func(r *rig) {
		r.on(root+"/", func(w http.ResponseWriter, q *http.Request) {
			if q.Header.Get("X-Auth-Token") == "" {
				w.WriteHeader(http.StatusUnauthorized)
			} else {
				r.bmc.ServeHTTP(w, q)
			}
		})
		if r.readings(0)[theManager] != 1 {
			r.Error("the manager is missing")
		}
		r.on(root+"/", answer(401))
		if got := r.readings(1); !strings.Contains(probetest.Text(r.poll().Transcript.Lines()), "status 401") || len(only(got, "Inlet")) == 0 {
			r.Errorf("got %v", got)
		}
	})
}
