package probe

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/probe/sensor"
)

const maxRedirects = 10

// fetch is the http and json probers.
func (r *run) fetch() {
	t := r.target
	x := &exchange{module: t.module, settings: t.module.Request(), hostname: t.hostname}
	r.adopt(offload(r, httpLane, func(ctx context.Context) (*outcome, error) {
		x.result.flags |= hasRegexVerdict
		x.err = x.run(ctx, t.address)
		x.addSamples()
		x.readJSON()
		return &x.outcome, nil
	}))
}

// exchange is one HTTP probe, with its redirects. It runs off the loop.
type exchange struct {
	outcome
	module   *module
	settings *config.HTTP
	hostname string

	trips      *trips        // nil until a request is made
	response   http.Response // the last one, if any
	redirects  int
	unfollowed bool // the last response is a redirect
	body       []byte
	bodyLength int64
}

func (x *exchange) run(ctx context.Context, address string) error {
	target, err := x.module.URL(address)
	if err != nil {
		return err
	}
	request, err := x.newRequest(ctx, target)
	if err != nil {
		return err
	}
	if !x.settings.SkipResolveWithProxy || !x.settings.HasProxy() {
		began := time.Now()
		ip, err := resolve(ctx, x.module.prober.options.Resolver, target.Hostname(), &x.settings.Family)
		if x.result.setAddress(ip, time.Since(began)); err != nil {
			return err
		}
		request.URL.Host = hostFor(ip, target.Port())
	}
	jar, err := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	if err != nil {
		return &failure{Local, err}
	}
	x.trips = &trips{exchange: x, probe: ctx, firstHost: request.URL.Host, serverName: hostOf(request.Host)}
	client := http.Client{Transport: x.trips, Jar: jar, CheckRedirect: x.checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return x.trips.explain(err)
	}
	defer response.Body.Close()
	x.response = *response
	return x.judge()
}

func (x *exchange) newRequest(ctx context.Context, target *url.URL) (*http.Request, error) {
	body := []byte(x.settings.Body)
	if x.settings.BodyFile != "" {
		var err error
		if body, err = os.ReadFile(x.settings.BodyFile); err != nil {
			return nil, &failure{Local, err}
		}
	}
	request, err := http.NewRequestWithContext(ctx, x.settings.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Host = cmp.Or(x.hostname, x.settings.Headers["Host"], target.Host)
	request.Header.Set("User-Agent", x.module.prober.options.UserAgent)
	for name, value := range x.settings.Headers {
		if name != "Host" {
			request.Header.Set(name, value)
		}
	}
	return request, nil
}

func (x *exchange) checkRedirect(_ *http.Request, via []*http.Request) error {
	x.redirects = len(via)
	if x.unfollowed = x.redirects > maxRedirects || !x.settings.Client.FollowRedirects; x.unfollowed {
		return http.ErrUseLastResponse
	}
	return nil
}

// followed reports whether a redirect led to a second request.
func (x *exchange) followed() bool { return x.redirects > 1 || x.redirects == 1 && !x.unfollowed }

func hostFor(ip netip.Addr, port string) string {
	return strings.TrimSuffix(net.JoinHostPort(ip.String(), port), ":")
}

func hostOf(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

// addSamples gives blackbox_exporter's samples for as far as the exchange got.
func (x *exchange) addSamples() {
	var spent phases
	if x.trips != nil {
		spent = x.trips.phases()
	}
	spent[resolvePhase] += x.result.lookup
	for phase, took := range spent {
		if phase != resolvePhase && x.trips != nil || phase == resolvePhase && (x.result.flags&lookedUp != 0 || x.followed()) {
			x.samples = append(x.samples, Sample{Desc: descPhase, Labels: phaseLabels[phase], Value: took.Seconds()})
		}
	}
	response := &x.response
	x.add(descStatus, float64(response.StatusCode))
	x.add(descHTTPVersion, float64(10*response.ProtoMajor+response.ProtoMinor)/10)
	x.add(descContentLength, float64(response.ContentLength))
	x.add(descBodyLength, float64(x.bodyLength))
	x.add(descRedirects, float64(x.redirects))
	x.add(descHTTPS, oneIf(response.TLS != nil))
	if modified, err := http.ParseTime(response.Header.Get("Last-Modified")); err == nil {
		x.add(descLastModified, float64(modified.Unix()))
	}
	if response.TLS != nil {
		x.addTLS(response.TLS)
	}
}

// readJSON is what the json prober does beyond the http prober.
func (x *exchange) readJSON() {
	if x.module.JSON == nil || x.err != nil {
		return
	}
	var set sensor.Set
	document, err := sensor.ParseJSON(x.body)
	if x.err = err; err != nil {
		return
	}
	for i := range x.module.JSON.Values {
		if note := set.AddJSON(document, &x.module.JSON.Values[i]); note != "" {
			x.log.note(note)
		}
	}
	x.addReadings(&set, x.module.descs)
}
