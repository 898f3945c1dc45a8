package http

import (
	"github.com/axle/axle/cmd/axle/internal/probe"
	"github.com/axle/axle/cmd/axle/internal/probers/cel"
	"github.com/axle/axle/cmd/axle/internal/probers/revocation"
)

var (
	descPhase         = gauge("probe_http_duration_seconds", "Time in each phase of the request, summed over redirects.")
	descContentLength = gauge("probe_http_content_length", "Content-Length of the response, or -1 without one.")
	descBodyLength    = gauge("probe_http_uncompressed_body_length", "Bytes in the body, after decompression.")
	descRedirects     = gauge("probe_http_redirects", "Redirects that the probe was given.")
	descHTTPS         = gauge("probe_http_ssl", "1 if the last response came over TLS.")
	descStatus        = gauge("probe_http_status_code", "Status of the last response, or 0 without one.")
	descHTTPVersion   = gauge("probe_http_version", "HTTP version of the last response, or 0 without one.")
	descLastModified  = gauge("probe_http_last_modified_timestamp_seconds", "Last-Modified of the response, as Unix time.")
)

func gauge(name, help string) *probe.Desc { return &probe.Desc{Name: name, Help: help} }

// Gives implements probe.Predictable.
func (*Settings) Gives(metric string) bool {
	return probe.Among(metric, probe.ConnectionMetrics, revocation.Metrics, cel.Metrics, []*probe.Desc{
		descPhase, descContentLength, descBodyLength, descRedirects, descHTTPS, descStatus, descHTTPVersion, descLastModified,
	})
}
