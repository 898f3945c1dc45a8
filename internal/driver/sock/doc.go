// Package sock makes, sets up and inspects descriptors for the real drivers.
// Most of it is for Linux. Every descriptor is non-blocking and closed on exec,
// so the calls on busy paths are raw: they skip the Go scheduler's bookkeeping.
package sock
