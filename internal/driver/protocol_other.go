//go:build unix && !linux

package driver

func protocolOf(int) int { return 0 }
