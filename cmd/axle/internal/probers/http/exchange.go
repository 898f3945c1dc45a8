package http

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"

	"golang.org/x/oauth2"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

// exchange is one HTTP probe, with its redirects. It runs in the probe's coroutine, and hands single trips and
// costly checks to goroutines, which must not touch it.
type exchange struct {
	*prober
	*probe.Run
	share share

	target *url.URL
	ip     netip.Addr // of the target's host, unless that is left to a proxy
	parts  *requestParts
	sent   http.Header // of the last request
	token  *oauth2.Token
	jar    http.CookieJar // nil until a redirect sets a cookie

	spent         phases
	lookedUp      bool
	requested     bool
	redirects     int
	followed      bool
	neededNetHTTP bool   // a server has needed net/http
	answer        answer // the last trip's, if that is the final one
}

// fetch makes the request, follows its redirects, and reads the final response.
func (x *exchange) fetch() error {
	if err := x.prepare(); err != nil {
		return err
	}
	for to := x.firstHop(); ; x.followed = true {
		a, err := x.visit(to)
		if a.isRedirect() {
			x.redirects++
		}
		if err != nil || !a.follow {
			x.answer = a
			return err
		}
		to, err = x.nextHop(to, a.response)
		if err != nil {
			return err
		}
	}
}

func (x *exchange) prepare() (err error) {
	s := x.settings
	x.target, err = s.url(x.Target)
	if err != nil {
		return err
	}
	x.parts, err = x.requestParts.Get(x.Run)
	if err != nil {
		return err
	}
	if c := &s.Client.TLSConfig; c.CAFile+c.CertFile+c.KeyFile != "" { // A missing file shows with any target.
		if _, err := x.tls.Get(x.Run); err != nil {
			return err
		}
	}
	if !s.SkipResolveWithProxy || !s.HasProxy() {
		left := x.TimeLeft()
		x.ip, err = x.Resolve(x.target.Hostname(), &s.Family)
		x.lookedUp, x.spent[resolvePhase] = true, left-x.TimeLeft()
		if err != nil {
			return err
		}
	}
	x.requested = true
	if settings := s.Client.OAuth2; settings != nil {
		dial, userAgent := x.Net.DialContext, x.parts.header.Get("User-Agent")
		x.token, err = probe.Offload(x.Run, requests, func(ctx context.Context) (*oauth2.Token, error) {
			return client.Token(ctx, settings, dial, userAgent)
		})
	}
	return err
}

// visit makes one trip, on the loop if that will do.
func (x *exchange) visit(to hop) (answer, error) {
	shown := url.URL{Scheme: to.url.Scheme, Host: x.addressOf(to), Path: to.url.Path} // a query may hold a token
	if x.followed {
		x.hideCredentials() // The server has chosen the URL.
	}
	x.Note(string(x.Scrub([]byte(to.method + " " + shown.String()))))
	onLoop := x.suitsLoop(to)
	a, err := x.travel(to, onLoop)
	if onLoop && a.response == nil && needsNetHTTP(err) { // Nothing has been sent yet.
		a, err = x.travel(to, false)
	}
	if r := a.response; r != nil {
		x.Scratch = appendStatus(x.Scratch[:0], r)
		x.Received(x.Scratch)
	}
	return a, err
}

// hideCredentials keeps out of the report what the server may repeat of the last request's.
func (x *exchange) hideCredentials() { x.HideLong(client.Secrets(&x.settings.Client, x.sent)...) }

func (x *exchange) travel(to hop, onLoop bool) (a answer, err error) {
	t, err := x.newTrip(to)
	if err != nil {
		return answer{}, err
	}
	x.sent, t.onLoop = t.request.Header, onLoop
	if onLoop {
		a, err = x.onLoop(t)
	} else {
		a, err = x.offLoop(t)
	}
	t.clock.addTo(&x.spent)
	x.learn(t)
	if a.response == nil && !needsNetHTTP(err) {
		t.certificates.AddTo(&x.Report)
	}
	return a, err
}

// addSamples gives blackbox_exporter's samples for as far as the exchange got.
func (x *exchange) addSamples() {
	for phase, took := range x.spent {
		if phase != resolvePhase && x.requested || phase == resolvePhase && (x.lookedUp || x.followed) {
			x.Add(descPhase, took.Seconds(), phaseLabels[phase]...)
		}
	}
	response := x.answer.response
	if response == nil {
		response = &noResponse
	}
	x.Add(descStatus, float64(response.StatusCode))
	x.Add(descHTTPVersion, float64(10*response.ProtoMajor+response.ProtoMinor)/10)
	x.Add(descContentLength, float64(response.ContentLength))
	x.Add(descBodyLength, float64(x.answer.length))
	x.Add(descRedirects, float64(x.redirects))
	x.Add(descHTTPS, probe.OneIf(response.TLS != nil))
	if text := response.Header.Get("Last-Modified"); text != "" {
		if modified, err := http.ParseTime(text); err == nil {
			x.Add(descLastModified, float64(modified.Unix()))
		}
	}
	if response.TLS != nil {
		x.AddTLS(response.TLS)
	}
}

var noResponse http.Response
