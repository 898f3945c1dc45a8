package http1

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"
)

var errOnlyAsking = errors.New("http1: this transport never connects")

// asciiHost returns the name that net/http looks up for a host, which for one beyond ASCII is its IDNA form. The
// standard library has the tables for that and does not export them, so a transport is asked where it would connect.
func asciiHost(host string) string {
	if !strings.ContainsFunc(host, func(c rune) bool { return c >= utf8.RuneSelf }) {
		return host
	}
	ascii := host
	transport := &http.Transport{DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
		ascii, _, _ = net.SplitHostPort(address)
		return nil, errOnlyAsking
	}}
	response, err := transport.RoundTrip(&http.Request{
		URL: &url.URL{Scheme: "http", Host: net.JoinHostPort(host, "80")}, Header: http.Header{},
	})
	if err == nil {
		response.Body.Close()
	}
	return ascii
}
