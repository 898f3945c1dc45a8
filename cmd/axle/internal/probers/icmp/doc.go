// Package icmp is the prober that pings. All the probes of a loop that have the
// same family and options share one socket, so a ping costs no descriptor.
package icmp
