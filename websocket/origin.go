package websocket

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const anyOrigin = "*"

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// origin is where a web page came from, in a form that can be compared.
type origin struct{ scheme, host, port string }

func parseOrigin(text string) (o origin, ok bool) {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(text), "/"))
	if err != nil || u.Scheme == "" || u.Host == "" || strings.Contains(u.Host, "*") || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return o, false
	}
	o = origin{u.Scheme, u.Hostname(), u.Port()}
	if o.port == defaultPorts[o.scheme] {
		o.port = ""
	}
	return o, true
}

// allowsOrigin reports whether the page that makes a request may connect. A request without Origin is from no browser.
func allowsOrigin(r *http.Request, listed []string) bool {
	values := r.Header["Origin"]
	if len(values) == 0 || slices.Contains(listed, anyOrigin) {
		return true
	}
	page, ok := parseOrigin(values[0])
	if !ok || len(values) > 1 {
		return false
	}
	isPage := func(text string) bool {
		other, _ := parseOrigin(text)
		return other == page
	}
	// A proxy may have taken TLS off, so a request without it may still be from the server's own https page.
	return isPage("https://"+r.Host) || r.TLS == nil && isPage("http://"+r.Host) || slices.ContainsFunc(listed, isPage)
}
