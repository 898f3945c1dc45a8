//go:build !linux && !darwin && !freebsd

package icmp

const canForbidFragments = false

func tune(uintptr, socketOptions) error { return nil }
