// Package dns is the prober that puts one question to a name server, over UDP,
// TCP or TLS, and judges the answer. It runs on the loop.
package dns
