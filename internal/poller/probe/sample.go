package probe

import (
	"cmp"
	"strconv"

	"github.com/axle/axle/internal/poller/config"
	"github.com/axle/axle/internal/poller/probe/sensor"
)

// Desc describes a gauge. There is one Desc for each built-in name. Those that
// modules define may share a name, and then they have the same help.
type Desc struct {
	_ [0]func()

	Name, Help string
}

// Sample is one value of a gauge.
type Sample struct {
	_ [0]func()

	Desc   *Desc
	Labels []config.Label // sorted by name; valid UTF-8, not escaped; shared, so not to be changed
	Value  float64
}

func gauge(name, help string) *Desc { return &Desc{Name: name, Help: help} }

var (
	descSuccess  = gauge("probe_success", "1 if the probe passed, 0 if it failed.")
	descDuration = gauge("probe_duration_seconds", "Time that the probe took.")
	descTimeout  = gauge("probe_timeout_seconds", "Time that the probe was allowed.")
	descFailure  = gauge("probe_failure_info", "Why the probe failed, and in which step.")

	descLookup      = gauge("probe_dns_lookup_time_seconds", "Time spent finding the target's address.")
	descProtocol    = gauge("probe_ip_protocol", "IP version of the target's address: 4, 6, or 0 if none was found.")
	descAddressHash = gauge("probe_ip_addr_hash", "Hash of the target's address, which changes when the address does.")

	descFailedRegex = gauge("probe_failed_due_to_regex", "1 if a pattern failed the probe.")
	descFailedBytes = gauge("probe_failed_due_to_bytes", "1 if expect_bytes failed the probe.")
	descExpect      = gauge("probe_expect_info", "Text that the dialogue captured.")

	descCertExpiry  = gauge("probe_ssl_earliest_cert_expiry", "Unix time at which the first of the peer's certificates expires.")
	descChainExpiry = gauge("probe_ssl_last_chain_expiry_timestamp_seconds", "Unix time at which the last verified chain expires.")
	descChain       = gauge("probe_ssl_last_chain_info", "The peer's own certificate.")
	descTLSVersion  = gauge("probe_tls_version_info", "The TLS version in use.")
	descTLSCipher   = gauge("probe_tls_cipher_info", "The TLS cipher suite in use.")

	descPhase         = gauge("probe_http_duration_seconds", "Time in each phase of the request, summed over redirects.")
	descContentLength = gauge("probe_http_content_length", "Content-Length of the response, or -1 without one.")
	descBodyLength    = gauge("probe_http_uncompressed_body_length", "Bytes in the body, after decompression.")
	descRedirects     = gauge("probe_http_redirects", "Redirects that the probe was given.")
	descHTTPS         = gauge("probe_http_ssl", "1 if the last response came over TLS.")
	descStatus        = gauge("probe_http_status_code", "Status of the last response, or 0 without one.")
	descHTTPVersion   = gauge("probe_http_version", "HTTP version of the last response, or 0 without one.")
	descLastModified  = gauge("probe_http_last_modified_timestamp_seconds", "Last-Modified of the response, as Unix time.")
)

var sensorDescs = map[string]*Desc{
	sensor.Temperature: gauge(sensor.Temperature, "Temperature at a sensor."),
	sensor.FanSpeed:    gauge(sensor.FanSpeed, "Speed of a fan, in revolutions a minute."),
	sensor.FanRatio:    gauge(sensor.FanRatio, "Speed of a fan, as a share of its highest."),
	sensor.Voltage:     gauge(sensor.Voltage, "Voltage at a sensor."),
	sensor.Current:     gauge(sensor.Current, "Current through a sensor."),
	sensor.Power:       gauge(sensor.Power, "Power through a sensor."),
	sensor.Healthy:     gauge(sensor.Healthy, "1 if the device reports a sensor as healthy, 0 for a warning, alarm or fault."),
}

// descsOf returns the descriptors of the readings that m can give.
func descsOf(m *config.Module) map[string]*Desc {
	if len(m.Gauges()) == 0 {
		return sensorDescs
	}
	descs := map[string]*Desc{}
	for _, g := range m.Gauges() {
		descs[g.Metric] = cmp.Or(sensorDescs[g.Metric], gauge(g.Metric, cmp.Or(g.Help, "A reading that the configuration defines.")))
	}
	return descs
}

// info returns a sample of 1 with the given names and values, which must be in the order of the names.
func info(d *Desc, pairs ...string) Sample {
	labels := make([]config.Label, len(pairs)/2)
	for i := range labels {
		labels[i] = config.Label{Name: pairs[2*i], Value: pairs[2*i+1]}
	}
	return Sample{Desc: d, Labels: labels, Value: 1}
}

func failureInfo(r Reason, step uint16) Sample {
	return info(descFailure, "reason", r.String(), "step", strconv.Itoa(int(step)))
}

var failuresOutsideSteps = func() (samples [Local]Sample) {
	for r := range Local {
		samples[r] = failureInfo(r, 0)
	}
	return samples
}()
