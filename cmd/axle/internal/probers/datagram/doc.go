// Package datagram is a socket that many probes on one loop share. It paces
// their requests, counts what the kernel dropped, and closes when nobody uses
// it. A prober embeds it, and matches replies to requests in its own way. A
// probe that wants a socket of its own uses probe.Run.Dial.
package datagram
