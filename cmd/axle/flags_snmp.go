package main

import (
	"fmt"
	"net"
	"net/netip"
)

// snmpExporterOnly are the flags of snmp_exporter that mean nothing here.
var snmpExporterOnly = []string{"snmp.module-concurrency", "snmp.debug-packets"}

// snmpFlags are those that the poller's options do not hold as they are written.
type snmpFlags struct {
	wrapCounters bool
	source       string
}

func (f *flags) addSNMP() {
	o := &f.engine.SNMP
	f.app.Flag("snmp.config.file", "A file of snmp_exporter's, or a pattern, with modules and auths. May be repeated.").PlaceHolder("FILE").StringsVar(&o.Files)
	f.app.Flag("config.expand-environment-variables", "Put environment variables into the users and passwords of SNMP auths.").BoolVar(&o.ExpandVariables)
	f.app.Flag("snmp.wrap-large-counters", "Take 64-bit counters modulo 2^53, so that no digit is rounded off.").Default("true").BoolVar(&f.snmp.wrapCounters)
	f.app.Flag("snmp.source-address", "The IP address to send SNMP requests from.").PlaceHolder("IP").StringVar(&f.snmp.source)
	f.app.Flag(snmpExporterOnly[0], "Accepted for snmp_exporter's sake, and without effect.").PlaceHolder("ANY").String()
	f.app.Flag(snmpExporterOnly[1], "Accepted for snmp_exporter's sake, and without effect.").Bool()
}

// parseSNMP also takes snmp_exporter's forms of a source address that leave the port open: "IP:" and "IP:0".
func (f *flags) parseSNMP() (err error) {
	f.engine.SNMP.KeepCounters = !f.snmp.wrapCounters
	source := f.snmp.source
	if host, port, err := net.SplitHostPort(source); err == nil && (port == "" || port == "0") {
		source = host
	}
	if source == "" {
		return nil
	}
	f.engine.SNMP.Source, err = netip.ParseAddr(source)
	if err != nil {
		return fmt.Errorf("--snmp.source-address: %q is not an IP address; axle chooses the port", f.snmp.source)
	}
	return nil
}
