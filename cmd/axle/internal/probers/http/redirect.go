package http

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/axle/axle/cmd/axle/internal/client"
	"github.com/axle/axle/cmd/axle/internal/probe"
)

const maxRedirects = 10

// hop is the target, or a place that a redirect leads to.
type hop struct {
	url      *url.URL
	method   string
	host     string // for the Host header
	referer  string
	own      bool // it is on the target's host, so it has the target's address and names
	trusted  bool // it gets the module's credentials
	bodiless bool // a redirect has turned the request into a GET
}

func (x *exchange) firstHop() hop {
	return hop{url: x.target, method: x.settings.Method, host: cmp.Or(x.virtualHost(), x.target.Host), own: true, trusted: true}
}

func (x *exchange) virtualHost() string {
	return cmp.Or(x.Hostname, probe.ASCIIHost(x.settings.Headers["Host"]))
}

// nextHop follows a redirect as http.Client would, but goes by the target's name and not by the address that it was
// found at. The host of a module's own Host header is trusted too. The hostname parameter's is not, since /probe's
// caller chooses it.
func (x *exchange) nextHop(from hop, redirect *http.Response) (hop, error) {
	reference, err := probe.ParseReference(redirect.Header.Get("Location"))
	if err != nil {
		return hop{}, probe.Failf(probe.Parse, "the Location of a redirect is not a URL")
	}
	to := hop{url: from.url.ResolveReference(reference), method: from.method, bodiless: from.bodiless}
	if to.url.Scheme != "http" && to.url.Scheme != "https" || to.url.Hostname() == "" {
		return hop{}, probe.Failf(probe.Parse, "a redirect leads to something other than an http or https URL")
	}
	if redirect.StatusCode <= http.StatusSeeOther {
		to.bodiless = true
		if to.method != http.MethodHead {
			to.method = http.MethodGet
		}
	}
	name := probe.CanonicalHost(to.url.Hostname())
	to.own = name == probe.CanonicalHost(x.target.Hostname()) || x.ip.IsValid() && name == x.ip.String()
	inClear := client.DropsTLS(x.target, to.url)
	if inClear && !to.bodiless && len(x.parts.body) > 0 {
		return hop{}, probe.Failf(probe.TLS, "a redirect would have the body sent again without TLS")
	}
	named := probe.CanonicalHost(hostOf(x.settings.Headers["Host"]))
	to.trusted = !inClear && (to.own || named != "" && name == named)
	switch virtual := x.virtualHost(); {
	case !to.own || virtual == "":
		to.host = to.url.Host
	case to.url.Port() == x.target.Port():
		to.host = virtual
	default:
		to.host = joinHost(hostOf(virtual), to.url.Port())
	}
	to.referer = refererOf(from, to)
	x.keepCookies(from, redirect)
	return to, nil
}

// refererOf tells another host only the origin, since a path or a query may hold a token.
func refererOf(from, to hop) string {
	referer := from.logicalURL()
	switch {
	case referer.Scheme == "https" && to.url.Scheme == "http":
		return ""
	case !to.trusted:
		referer = &url.URL{Scheme: referer.Scheme, Host: referer.Host, Path: "/"}
	}
	return referer.String()
}

// logicalURL is the URL as the server sees it.
func (s hop) logicalURL() *url.URL {
	u := *s.url
	u.Host, u.User = s.host, nil
	return &u
}

func (x *exchange) keepCookies(from hop, redirect *http.Response) {
	cookies := redirect.Cookies()
	if len(cookies) == 0 {
		return
	}
	if x.jar == nil {
		x.jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // It never fails.
	}
	x.jar.SetCookies(from.logicalURL(), cookies)
}

// addressOf returns the host and port to connect to.
func (x *exchange) addressOf(s hop) string {
	if !s.own || !x.ip.IsValid() {
		return s.url.Host
	}
	return joinHost(x.ip.String(), s.url.Port())
}

func joinHost(host, port string) string { return strings.TrimSuffix(net.JoinHostPort(host, port), ":") }

func hostOf(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

// newRequest returns the request for a hop, without a context.
func (x *exchange) newRequest(s hop) http.Request {
	u := *s.url
	u.Host, u.User = x.addressOf(s), nil
	request := http.Request{Method: s.method, URL: &u, Host: s.host, Header: x.parts.public}
	if s.trusted {
		request.Header = x.parts.header
	}
	if x.followed || s.url.User != nil || x.token != nil {
		request.Header = request.Header.Clone()
		x.adapt(&request, s)
	}
	if body := x.parts.body; len(body) > 0 && !s.bodiless {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return request
}

// adapt adds to the module's header what is particular to one request.
func (x *exchange) adapt(request *http.Request, s hop) {
	user := s.url.User
	if user == nil && s.own && s.trusted {
		user = x.target.User
	}
	switch {
	case s.trusted && x.token != nil:
		x.token.SetAuthHeader(request)
	case user != nil && (!s.trusted || x.settings.Headers["Authorization"] == ""):
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if s.referer != "" && request.Referer() == "" {
		request.Header.Set("Referer", s.referer)
	}
	if s.bodiless {
		for _, name := range []string{"Content-Type", "Content-Encoding", "Content-Language", "Content-Location"} {
			request.Header.Del(name)
		}
	}
	if x.jar != nil {
		addCookies(request, x.jar.Cookies(s.logicalURL()))
	}
}

// addCookies puts those that servers have set in the place of the module's own of the same name.
func addCookies(request *http.Request, set []*http.Cookie) {
	replaced := func(c *http.Cookie) bool {
		return slices.ContainsFunc(set, func(other *http.Cookie) bool { return other.Name == c.Name })
	}
	if own := request.Cookies(); slices.ContainsFunc(own, replaced) {
		request.Header.Del("Cookie")
		set = append(slices.DeleteFunc(own, replaced), set...)
	}
	for _, cookie := range set {
		request.AddCookie(cookie)
	}
}
