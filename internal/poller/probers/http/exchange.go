package http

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

	"github.com/axle/axle/internal/poller/probe"
)

const maxRedirects = 10

var requests = &probe.Lane{Name: "HTTP requests", Limit: 4096}

// Prober returns the prober of these settings. Unless read is nil, it is given the body of a response that has passed.
func (h *Settings) Prober(read func(report *probe.Report, body []byte) error) probe.Prober {
	return probe.Func(func(r *probe.Run) error {
		x, target := &exchange{env: r.Env, settings: h, hostname: r.Hostname, read: read}, r.Target
		r.SetFailedRegex(false)
		return r.OffLoop(requests, func(ctx context.Context, report *probe.Report) error {
			x.Report = report
			err := x.run(ctx, target)
			if x.addSamples(); err == nil && read != nil {
				err = read(report, x.body)
			}
			return err
		})
	})
}

// exchange is one HTTP probe, with its redirects. It runs off the loop.
type exchange struct {
	*probe.Report
	env      *probe.Env
	settings *Settings
	read     func(*probe.Report, []byte) error
	hostname string

	lookedUp   bool
	lookup     time.Duration
	trips      *trips        // nil until a request is made
	response   http.Response // the last one, if any
	redirects  int
	unfollowed bool // the last response is a redirect
	body       []byte
	bodyLength int64
}

func (x *exchange) run(ctx context.Context, address string) error {
	target, err := probe.URL(address, "http")
	if err != nil {
		return err
	}
	request, err := x.newRequest(ctx, target)
	if err != nil {
		return err
	}
	if !x.settings.SkipResolveWithProxy || !x.settings.HasProxy() {
		began := time.Now()
		ip, err := probe.Resolve(ctx, x.env.Net, target.Hostname(), &x.settings.Family)
		x.lookedUp, x.lookup = true, time.Since(began)
		if x.SetAddress(ip, x.lookup); err != nil {
			return err
		}
		request.URL.Host = hostFor(ip, target.Port())
	}
	jar, err := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
	if err != nil {
		return probe.Fail(probe.Local, err)
	}
	x.trips = &trips{exchange: x, life: ctx, firstHost: request.URL.Host, serverName: hostOf(request.Host)}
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
			return nil, probe.Fail(probe.Local, err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, x.settings.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Host = cmp.Or(x.hostname, x.settings.Headers["Host"], target.Host)
	request.Header.Set("User-Agent", x.env.UserAgent)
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
	spent[resolvePhase] += x.lookup
	for phase, took := range spent {
		if phase != resolvePhase && x.trips != nil || phase == resolvePhase && (x.lookedUp || x.followed()) {
			x.Add(descPhase, took.Seconds(), phaseLabels[phase]...)
		}
	}
	response := &x.response
	x.Add(descStatus, float64(response.StatusCode))
	x.Add(descHTTPVersion, float64(10*response.ProtoMajor+response.ProtoMinor)/10)
	x.Add(descContentLength, float64(response.ContentLength))
	x.Add(descBodyLength, float64(x.bodyLength))
	x.Add(descRedirects, float64(x.redirects))
	x.Add(descHTTPS, probe.OneIf(response.TLS != nil))
	if modified, err := http.ParseTime(response.Header.Get("Last-Modified")); err == nil {
		x.Add(descLastModified, float64(modified.Unix()))
	}
	if response.TLS != nil {
		x.AddTLS(response.TLS)
	}
}
