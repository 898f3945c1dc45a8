package probe

import (
	"slices"
	"strconv"
)

// Desc describes a metric. There is one Desc for each built-in name. Those that
// modules define may share a name, and then they have the same help.
type Desc struct {
	Name, Help string
	Counter    bool // or else it is a gauge
}

// Sample is one value of a metric.
type Sample struct {
	Desc   *Desc
	Labels []Label // sorted by name; valid UTF-8, not escaped; shared, so not to be changed
	Value  float64
	ReadAt int64 // when a counter was read, in Unix milliseconds, for /metrics to send as its timestamp; or 0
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

	descCertExpiry  = gauge("probe_ssl_earliest_cert_expiry", "Unix time at which the first of the peer's certificates expires.")
	descChainExpiry = gauge("probe_ssl_last_chain_expiry_timestamp_seconds", "Unix time at which the last verified chain expires.")
	descChain       = gauge("probe_ssl_last_chain_info", "The peer's own certificate.")
	descTLSVersion  = gauge("probe_tls_version_info", "The TLS version in use.")
	descTLSCipher   = gauge("probe_tls_cipher_info", "The TLS cipher suite in use.")
)

// ConnectionMetrics are those that this package adds for a probe that connects to its target.
var ConnectionMetrics = []*Desc{
	descLookup, descProtocol, descAddressHash, descFailedRegex, descFailedBytes, descCertExpiry, descChainExpiry, descChain, descTLSVersion, descTLSCipher,
}

// Among is for Predictable. It reports whether a metric is one that every probe has, or is in one of the lists.
func Among(metric string, lists ...[]*Desc) bool {
	all := slices.Concat(append(lists, []*Desc{descSuccess, descDuration, descTimeout, descFailure})...)
	return slices.ContainsFunc(all, func(d *Desc) bool { return d.Name == metric })
}

func failureInfo(r Reason, step uint16) Sample {
	return Sample{Desc: descFailure, Labels: Labels("reason", r.String(), "step", strconv.Itoa(int(step))), Value: 1}
}

var failuresOutsideSteps = func() (samples [Local]Sample) {
	for r := range Local {
		samples[r] = failureInfo(r, 0)
	}
	return samples
}()
