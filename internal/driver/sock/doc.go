// Package sock makes and inspects Linux sockets for the drivers that talk to
// the kernel themselves. Every socket is non-blocking and closed on exec, so
// the calls on busy paths are raw: they skip the Go scheduler's bookkeeping.
package sock
