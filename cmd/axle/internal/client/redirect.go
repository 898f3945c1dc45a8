package client

import (
	"net/http"
	"net/url"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// DropsTLS reports whether what was first sent to from would go to to in clear.
func DropsTLS(from, to *url.URL) bool { return from.Scheme == "https" && to.Scheme != "https" }

// isTrusted reports whether a request may carry credentials. One that follows
// a redirect may only if it is for the first request's host, and has not lost its TLS.
func isTrusted(request *http.Request) bool {
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	return probe.CanonicalHost(first.URL.Hostname()) == probe.CanonicalHost(request.URL.Hostname()) && !DropsTLS(first.URL, request.URL)
}

// followTrusted is the CheckRedirect of a request whose body holds a secret.
func followTrusted(request *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if !isTrusted(request) || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}
