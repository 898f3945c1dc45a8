// Package snmp is the prober that reads devices as snmp_exporter does, from that
// exporter's files. A poll is a coroutine. The polls on a loop share their
// sockets, and take turns at a device. Package codec has the messages, package
// usm the security of version 3, and package mib the modules and their samples.
package snmp
