// Package mib holds a module in snmp_exporter's format, and turns the values that
// a poll has gathered into the samples that snmp_exporter would give. A module is
// prepared when its file is read, and never changes afterwards. The package does no I/O.
package mib
