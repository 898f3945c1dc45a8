// Package codec encodes and decodes SNMP messages of versions 1, 2c and 3.
// What it decodes points into the message, so a response costs no allocation.
// Package usm signs and encrypts version 3, and package mib turns values into samples.
package codec
