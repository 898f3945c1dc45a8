//go:build !linux

package icmp

const canForbidFragments = false

func tune(uintptr, socketOptions) error { return nil }
