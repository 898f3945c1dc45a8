//go:build !linux && !darwin && !freebsd

package datagram

func enlargeBuffers(uintptr) {}
