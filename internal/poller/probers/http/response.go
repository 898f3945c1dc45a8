package http

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"

	"github.com/andybalholm/brotli"

	"github.com/axle/axle/internal/poller/probe"
)

// judge applies the module's rules to the response. The first that fails gives
// the reason, but the body is read in any case, for its length and timing.
func (x *exchange) judge() error {
	s := x.settings
	err := x.judgeStatus()
	if err == nil {
		err = x.byPattern(x.judgeHeaders())
	}
	keep := err == nil && (x.read != nil || len(s.FailIfBodyMatches)+len(s.FailIfBodyNotMatches) > 0)
	if keep || !x.unfollowed {
		err = cmp.Or(err, x.readBody(keep))
	}
	x.trips.mark(&x.trips.last().end)
	if err == nil {
		err = x.byPattern(x.judgeBody())
	}
	switch {
	case err != nil:
		return err
	case len(s.ValidVersions) > 0 && !slices.Contains(s.ValidVersions, x.response.Proto):
		return probe.Failf(probe.Status, "%s is not among valid_http_versions", x.response.Proto)
	case s.FailIfSSL && x.response.TLS != nil:
		return probe.Failf(probe.TLS, "the response came over TLS, and fail_if_ssl is set")
	case s.FailIfNotSSL && x.response.TLS == nil:
		return probe.Failf(probe.TLS, "the response did not come over TLS, and fail_if_not_ssl is set")
	}
	return nil
}

func (x *exchange) byPattern(err error) error {
	if err != nil {
		x.SetFailedRegex(true)
	}
	return err
}

func (x *exchange) judgeStatus() error {
	code, valid := x.response.StatusCode, x.settings.ValidStatusCodes
	switch {
	case slices.Contains(valid, code), len(valid) == 0 && code/100 == 2:
		return nil
	case x.redirects > maxRedirects:
		return probe.Failf(probe.Limit, "more than %d redirects", maxRedirects)
	case len(valid) == 0:
		return probe.Failf(probe.ReasonOfStatus(code), "status %d, where 2xx was expected", code)
	}
	return probe.Failf(probe.ReasonOfStatus(code), "status %d, where one of %v was expected", code, valid)
}

func (x *exchange) judgeHeaders() error {
	for i, rule := range slices.Concat(x.settings.FailIfHeaderMatches, x.settings.FailIfHeaderNotMatches) {
		if err := judgeHeader(x.response.Header, rule, i < len(x.settings.FailIfHeaderMatches)); err != nil {
			return err
		}
	}
	return nil
}

func judgeHeader(header http.Header, rule HeaderMatch, forbidden bool) error {
	values := header.Values(rule.Header)
	switch matches := slices.ContainsFunc(values, rule.Pattern.MatchString); {
	case len(values) == 0 && rule.AllowMissing:
	case len(values) == 0:
		return probe.Failf(probe.Mismatch, "header %s is missing", rule.Header)
	case matches && forbidden:
		return probe.Failf(probe.Rejected, "header %s matches %#q", rule.Header, rule.Pattern)
	case !matches && !forbidden:
		return probe.Failf(probe.Mismatch, "header %s does not match %#q", rule.Header, rule.Pattern)
	}
	return nil
}

func (x *exchange) judgeBody() error {
	for _, pattern := range x.settings.FailIfBodyMatches {
		if pattern.Match(x.body) {
			return probe.Failf(probe.Rejected, "the body matches %#q", pattern)
		}
	}
	for _, pattern := range x.settings.FailIfBodyNotMatches {
		if !pattern.Match(x.body) {
			return probe.Failf(probe.Mismatch, "the body does not match %#q", pattern)
		}
	}
	return nil
}

func (x *exchange) readBody(keep bool) error {
	limit := cmp.Or(int64(x.settings.BodySizeLimit), math.MaxInt64)
	if x.read != nil || keep && x.settings.BodySizeLimit == 0 {
		limit = min(limit, MaxKeptBody)
	}
	var kept bytes.Buffer
	sink := io.Discard
	if keep {
		sink = &kept
	}
	body, err := decompressed(x.response.Body, x.settings.Compression)
	if err == nil {
		x.bodyLength, err = io.Copy(sink, http.MaxBytesReader(nil, io.NopCloser(body), min(limit, math.MaxInt64-1)))
		x.body = kept.Bytes()
	}
	if tooLong, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return probe.Failf(probe.Limit, "the body is longer than %d bytes", tooLong.Limit)
	}
	if err != nil {
		return probe.During("reading the body", x.trips.explain(err))
	}
	return nil
}

// decompressed goes by the module alone: a body that is not compressed as it says is a failure.
func decompressed(body io.Reader, compression string) (io.Reader, error) {
	switch compression {
	case "gzip":
		return gzip.NewReader(body)
	case "deflate":
		return flate.NewReader(body), nil
	case "br":
		return brotli.NewReader(body), nil
	}
	return body, nil
}
